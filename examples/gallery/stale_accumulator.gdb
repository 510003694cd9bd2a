gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_sums@rows ref:row_sums(d_x@(rows,columns)) --show 3
