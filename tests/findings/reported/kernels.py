"""NumPy models of what GPU kernels compute, with their rounding."""

import ml_dtypes
import numpy as np

bf16, fp8, fp4 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn
f16, f32, f64 = np.float16, np.float32, np.float64


def normal(rng, shape, dtype, scale=1.0):
    return (scale * rng.standard_normal(shape)).astype(dtype)


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def exact_matmul(a, b):
    return a.astype(f64) @ b.astype(f64)


def tiled_matmul(a, b, tile=64):
    """Accumulates in float32, one tile of K after another."""
    total = np.zeros((a.shape[0], b.shape[1]), f32)
    for k in range(0, a.shape[1], tile):
        total += a[:, k : k + tile].astype(f32) @ b[k : k + tile].astype(f32)
    return total


def qkv(rng, lead, queries, keys, dim, dtype):
    return [normal(rng, (*lead, n, dim), dtype) for n in (queries, keys, keys)]


def causal(queries, keys, shift=0):
    return np.tri(queries, keys, shift, dtype=bool)


def exact_attention(q, k, v, mask=True):
    scores = exact_matmul(q, k.swapaxes(-1, -2)) / np.sqrt(q.shape[-1])
    return softmax(np.where(mask, scores, -np.inf)) @ v.astype(f64)


def fused_attention(q, k, v, mask=True, tile=64):
    """Online softmax in float32, with weights rounded to the inputs' dtype.

    Returns the output and the log-sum-exp. A row that sees no key is 0.
    """
    dtype = q.dtype
    q, k, v = (x.astype(f32) for x in (q, k, v))
    scores = np.where(mask, q @ k.swapaxes(-1, -2) * f32(q.shape[-1] ** -0.5), f32(-np.inf))
    top = np.full((*q.shape[:-1], 1), -1e30, f32)
    mass, total = np.zeros_like(top), np.zeros_like(q)
    for j in range(0, k.shape[-2], tile):
        part = scores[..., j : j + tile]
        new_top = np.maximum(top, part.max(-1, keepdims=True))
        weights, decay = np.exp(part - new_top), np.exp(top - new_top)
        mass = mass * decay + weights.sum(-1, keepdims=True)
        total = total * decay + weights.astype(dtype).astype(f32) @ v[..., j : j + tile, :]
        top = new_top
    mass[mass == 0] = 1
    return (total / mass).astype(dtype), top + np.log(mass)


def tokens_first(x):
    """(..., head, token, dim) to (..., token, head, dim), as attention libraries return it."""
    return np.ascontiguousarray(x.swapaxes(-2, -3))


def blocked_scan(x, tile):
    """A tree scan in each tile, then a running carry, all in the dtype of x."""
    tiles = x.reshape(-1, tile).copy()
    step = 1
    while step < tile:
        tiles[:, step:] = tiles[:, step:] + tiles[:, :-step]
        step *= 2
    for i in range(1, len(tiles)):
        tiles[i] += tiles[i - 1, -1]
    return tiles.ravel()


def photo(rng, height, width):
    """A smooth picture with grain, between 0 and 1."""
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.fftfreq(width)) + 0.004
    image = np.fft.ifft2(np.fft.fft2(rng.standard_normal((height, width))) / frequency**1.5).real
    return (image - image.min()) / np.ptp(image)


def quantise_fp4(x, group):
    """Returns the FP4 values as float32, and each group's largest magnitude over 6."""
    groups = x.reshape(*x.shape[:-1], -1, group)
    scales = np.abs(groups).max(-1, keepdims=True) / 6
    return (groups / scales).astype(fp4).astype(f32), scales
