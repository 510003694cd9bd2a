"""Prints the launches, and the copies and fills, that CUPTI and gpudiff counted for each library."""

import ctypes
import json
import sys

import torch


def our_counts():
    """Of launches, and of copies and fills."""
    with open("/proc/self/maps") as maps:
        log = next(int(line.partition("-")[0], 16) for line in maps if "gpudiff-launches" in line)
    return list((ctypes.c_uint64 * 2).from_address(log + 8))


def pytorch():
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(64, 4, 128, dropout=0, device="cuda")
    data = torch.randn(16, 4, 64, device="cuda")
    layer(data).sum().backward()
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        direct = layer(data)
        with torch.cuda.graph(graph):
            replayed = layer(data)
    graph.replay()
    graph.replay()
    assert torch.equal(direct, replayed)


def cublas():
    for dtype in (torch.float64, torch.float32, torch.bfloat16):
        matrices = torch.ones(4, 512, 512, device="cuda", dtype=dtype)
        assert (matrices[0] @ matrices[1])[3, 3] == (matrices @ matrices)[2, 3, 3] == 512


def cufft():
    for size in (64, 1000, 1031):
        assert abs(torch.fft.fft2(torch.ones(size, size, device="cuda"))[0, 0] / size**2 - 1) < 1e-3


def jax():
    import jax
    import jax.numpy as jnp

    @jax.jit
    def step(x):
        for _ in range(4):
            x = jnp.cumsum(jax.nn.softmax(x, axis=0), axis=1).T
        return x

    x = jnp.ones((128, 128))
    for _ in range(5):
        x = step(x)
    assert jnp.isfinite(x).all()


torch.zeros(1, device="cuda")
counts = {}
for name in sys.argv[1:]:
    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        start = our_counts()
        globals()[name]()
        torch.cuda.synchronize()
        ours = [now - then for now, then in zip(our_counts(), start, strict=True)]
    on_gpu = [event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    kernels = [name for name in on_gpu if not name.lower().startswith(("memcpy", "memset"))]
    counts[name] = {"cupti": [len(kernels), len(on_gpu) - len(kernels)], "gpudiff": ours}
print(json.dumps(counts))
