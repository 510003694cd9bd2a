"""Heat spreading over a plate, in CuPy. With --host, in NumPy."""

import sys

import gpudiff

if "--host" in sys.argv:
    import numpy as xp
else:
    import cupy as xp

SIZE, STEPS = 512, 100

u = (xp.arange(SIZE * SIZE) % 97).astype(xp.float32).reshape(SIZE, SIZE)
for step in range(1, STEPS + 1):
    u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    if not gpudiff.check(u=u):
        sys.exit(f"The port went wrong at step {step}.")
print(f"All {STEPS} steps match.")
