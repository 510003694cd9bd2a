gpu-reference reference.py
tbreak finished
run
up-silently
gpu-compare d_c@(N,N) ref:matmul(d_a@(N,K), d_b@(K,N)) --show 3
