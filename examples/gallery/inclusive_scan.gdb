gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_starts@n ref:exclusive_scan(d_counts@n) --show 3
