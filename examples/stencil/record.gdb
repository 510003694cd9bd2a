# Keeps every step of a good run.
gpu-watch step_done plate@(n,n) --record good
