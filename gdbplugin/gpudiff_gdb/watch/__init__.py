"""Checks that run by themselves, at every hit of a breakpoint."""
