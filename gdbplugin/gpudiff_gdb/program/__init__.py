"""Reaches into the debugged program without changing it."""
