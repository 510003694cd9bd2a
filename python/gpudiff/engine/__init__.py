"""Runs comparisons: in the debugger's engine process, or in whoever calls `gpudiff.compare`."""
