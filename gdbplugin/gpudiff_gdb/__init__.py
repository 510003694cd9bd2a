"""The part of gpudiff that runs inside the debugger: Python 3.8 or later, standard library only."""
