gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_mask@n 1 --show 3
