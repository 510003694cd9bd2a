"""Kernels with planted bugs, launched from Python. The first argument picks one."""

import sys


def raw_kernel():
    import cupy

    source = """extern "C" __global__ void square(float* data, int count) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < count) data[i] *= data[i];
    }"""
    data = cupy.arange(1000, dtype="float32")
    cupy.RawKernel(source, "square")((1000 // 256,), (256,), (data, cupy.int32(1000)))  # RAW
    assert data[3] == 9


def extension():
    import torch

    torch.ops.load_library(sys.argv[2])
    rows, bias = torch.ones(8, 32, device="cuda"), torch.arange(32.0, device="cuda")
    assert torch.ops.planted.add_bias(rows, bias)[0, 1] == 2  # EXTENSION


def graph():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def relu(out, x, count):
        offsets = tl.arange(0, 1024)
        value = tl.load(x + offsets, mask=offsets < count)
        tl.store(out + offsets, tl.where(value > 900, 900, tl.maximum(value, 0)), mask=offsets < count)

    x, out = torch.arange(1000.0, device="cuda") - 500, torch.zeros(1000, device="cuda")
    relu[(1,)](out, x, 1000)
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        x += 100
        relu[(1,)](out, x, 1000)
        total = out.sum()
    for _ in range(6):
        captured.replay()  # REPLAY
    assert total == x.clamp(0, 900).sum()


globals()[sys.argv[1]]()
print("FINISHED UNHARMED")
