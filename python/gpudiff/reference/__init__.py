"""A reference: a process that publishes arrays and functions for comparisons elsewhere."""
