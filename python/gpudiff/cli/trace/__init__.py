"""`gpudiff trace`: runs a program under the tracer as often as a search needs. See native/inferior/trace."""
