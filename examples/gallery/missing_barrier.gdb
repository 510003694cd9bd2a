gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_y@(rows,1024) ref:mirrored_sums(d_x@(rows,1024)) --show 3
