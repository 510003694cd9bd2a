gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_out@(H,W) ref:blur(d_in@(H,W)) --map --show 3
