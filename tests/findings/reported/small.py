"""Small inputs on which a report can easily mislead."""

import numpy as np

from .case import ZEROS, case
from .kernels import bf16, exact_matmul, f32, normal


@case("bug", {"kind": "region", "ranges": [[0, 499], [480, 499]]}, ZEROS, bounds=[[0, 499], [480, 499]])
def edge_under_noise(rng):
    """The first mismatches are harmless rounding."""
    a, b = normal(rng, (500, 1024), f32), normal(rng, (1024, 500), f32)
    actual = a @ b
    actual[:, 480:] = 0
    return actual, exact_matmul(a, b).astype(f32)


@case("rounding")
def loose_advice(rng):
    """An atol for the largest values would pass a lost bias."""
    a, b = (normal(rng, shape, bf16).astype(f32) for shape in ((256, 4096), (4096, 256)))
    return (a @ b + normal(rng, (256, 256), f32, 1e-4)).astype(bf16), a @ b


@case("bug", {"kind": "profile", "axis": 0, "ranges": [[191, 199]]}, bounds=[[191, 199], [0, 255]], atol=1e-3)
def no_place_under_a_tolerance(rng):
    """Too few of rows 191..199 fail the tolerance to fill a region."""
    expected = normal(rng, (200, 256), f32)
    actual = expected.copy()
    actual[191:] += normal(rng, (9, 256), f32, 0.003)
    return actual, expected


@case("bug", {"kind": "shifted", "shift": [-7, -5], "wraps": True})
def rolled_ramp(rng):
    """An offset explains a part, and the shift every element."""
    expected = np.arange(512 * 512, dtype=f32).reshape(512, 512) + rng.integers(1000)
    expected = expected.astype(f32)
    return np.roll(expected, (-7, -5), (0, 1)), expected
