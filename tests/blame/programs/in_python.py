"""`in_python.py triton|torch|gemm|cupy` makes one kernel write element 1000 of a buffer, and then stops."""

import ctypes
import sys


def with_triton():
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def doubled(x, y, block: tl.constexpr):
        at = tl.program_id(0) * block + tl.arange(0, block)
        tl.store(y + at, 2 * tl.load(x + at))  # TRITON

    x = torch.arange(4096, dtype=torch.float32).cuda()
    y = torch.empty_like(x)
    doubled[(16,)](x, y, 256)  # TRITON_LAUNCH
    return y, y.data_ptr()


def with_torch():
    import torch

    y = torch.arange(4096, dtype=torch.float32).cuda() * 2  # TORCH
    return y, y.data_ptr()


def with_gemm():
    import torch

    ones = torch.ones(2048, 2048, dtype=torch.float16).cuda()
    y = ones @ ones  # GEMM
    return y, y.data_ptr()


def with_cupy():
    import cupy

    source = """extern "C" __global__ void doubled(float* y) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      y[i] = 2 * i;
    }"""
    y = cupy.empty(4096, "float32")
    cupy.RawKernel(source, "doubled", options=("-lineinfo",))((16,), (256,), (y,))  # CUPY
    return y, y.data.ptr


array, address = globals()[f"with_{sys.argv[1]}"]()
# The debugger breaks in this function, and finds the address in its first argument.
ctypes.CDLL(None).l64a(ctypes.c_long(address))
