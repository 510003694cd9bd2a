"""The launches of the debugged program: stops at them, and their arguments."""
