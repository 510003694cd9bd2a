gpu-reference reference.py
break matmul.cu:73
run
gpu-compare d_c@(M,N) ref:matmul(d_a@(M,K), d_b@(K,N)) --show 3
