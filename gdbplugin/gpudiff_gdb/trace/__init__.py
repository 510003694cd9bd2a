"""`gpu-trace`: the search runs without the debugger, and the debugger then goes to what it found."""
