"""Measures gpudiff beside its peers and limits, in one run. See docs/performance.md."""
