gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_y@n ref:relu(d_x@n) --show 3
