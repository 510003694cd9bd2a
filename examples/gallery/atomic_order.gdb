gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_kept@count ref:positives(d_x@n) --show 3
