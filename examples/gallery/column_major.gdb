gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_c@(M,N) ref:matmul(d_a@(M,K), d_b@(K,N)) --show 3
