gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_y@(rows,columns) ref:softmax(d_x@(rows,columns)) --show 3
