gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_out@(H,W) ref:average_pool(d_in@(2*H,2*W)) --show 3
