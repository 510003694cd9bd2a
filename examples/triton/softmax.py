"""A softmax over rows, in Triton, with a bug that shows only when a row is no power of two long."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_kernel(out, x, columns, block: tl.constexpr):  # type: ignore[no-untyped-def]
    offsets = tl.program_id(0) * columns + tl.arange(0, block)
    inside = tl.arange(0, block) < columns
    row = tl.load(x + offsets, mask=inside, other=0.0)
    weights = tl.exp(row - tl.max(row))
    tl.store(out + offsets, weights / tl.sum(weights), mask=inside)


torch.manual_seed(0)
x = torch.randn(64, 1000, device="cuda")
out = torch.empty_like(x)
softmax_kernel[(64,)](out, x, 1000, block=1024)
print("the first row sums to", out[0].sum().item())
