gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_y@n ref:differences(d_x@(n+1)) --show 3
