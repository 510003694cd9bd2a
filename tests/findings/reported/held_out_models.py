"""A third set of models of public reports.

Sizes and inputs are ours, and what each should say is model-labelled.
"""

import math

import numpy as np

from .case import PLACES, ZEROS, case
from .kernels import (
    bf16,
    blocked_scan,
    exact_attention,
    exact_matmul,
    f16,
    f32,
    f64,
    fp8,
    fused_attention,
    normal,
    qkv,
    tiled_matmul,
    tokens_first,
)


def silu(x):
    return x / (1 + np.exp(-x))


@case("bug", allowed=(*PLACES, "shifted", "copied"), bounds=[[1, 512], [0, 23]])
def store_without_its_mask(rng):
    """Dao-AILab/flash-attention#2789: a row's last tile spills into the next, and races with its first."""
    a, b = normal(rng, (513, 256), f16), normal(rng, (256, 1000), f16)
    right = tiled_matmul(a, b).astype(f16)
    actual = right.copy()
    rows = np.flatnonzero(np.repeat([True, *(rng.random(2) < 0.5), True], 128))
    actual[rows + 1, :24] = right[rows, :24]
    return actual, exact_matmul(a, b).astype(f16)


@case("bug")
def masked_lanes_are_undefined(rng):
    """triton-lang/triton#630: K is no multiple of 32 (assumed: masked lanes keep the last tile's values)."""
    a, b = normal(rng, (250, 1001), f16), normal(rng, (1001, 249), f16)
    actual = tiled_matmul(a, b, 32) + tiled_matmul(a[:, 969:992], b[969:992])
    return actual.astype(f16), exact_matmul(a, b).astype(f16)


@case("bug", allowed=PLACES)
def loss_with_the_wrong_row_stride(rng):
    """NVIDIA/TransformerEngine#2746: cross entropy reads the logits of a transposed batch as dense."""
    logits, labels = normal(rng, (16, 32, 256), f32), rng.integers(256, size=(32, 16, 1))

    def loss(x):
        return (np.log(np.exp(x).sum(-1)) - np.take_along_axis(x, labels, -1)[..., 0]).astype(f32)

    return loss(logits.reshape(32, 16, 256)), loss(logits.swapaxes(0, 1).astype(f64))


@case("bug")
def sigmoid_saturates_early(rng):
    """1bit-MONSTER/1bit-MONSTER#1350: SiLU uses a clipped cubic for tanh."""
    gate, up = normal(rng, (2, 64, 1024), bf16).astype(f32)
    sigmoid = 0.5 + 0.5 * np.clip(gate / 2 * (1 + 0.1834 * gate**2 / 4), -1, 1)
    return (gate * sigmoid * up).astype(bf16), (silu(gate.astype(f64)) * up).astype(bf16)


@case("bug")
def gelu_by_tanh_for_erf(rng):
    """EricLBuehler/mistral.rs#1867: a fused kernel has the tanh form of GELU, where erf was asked for."""
    x = normal(rng, (64, 1024), f32)
    actual = 0.5 * x * (1 + np.tanh(f32(0.7978845608) * (x + f32(0.044715) * x**3)))
    return actual, (0.5 * x * (1 + np.vectorize(math.erf)(x.astype(f64) / 2**0.5))).astype(f32)


@case("rounding", exact=True)
def activation_rounded_before_the_product(rng):
    """EricLBuehler/mistral.rs#1867: only the unfused path rounds the activation before it multiplies."""
    gate, up = normal(rng, (2, 64, 1024), bf16).astype(f32)
    return (silu(gate) * up).astype(bf16), silu(gate).astype(bf16) * up.astype(bf16)


@case("rounding", {"precision": "bfloat16"})
def split_k_sums_in_bfloat16(rng):
    """modular/modular#7165: six partial products are stored and added in bfloat16."""
    a, b = (rng.uniform(-1, 1, shape).astype(bf16) for shape in ((64, 3072), (3072, 512)))
    parts = [tiled_matmul(a[:, k : k + 512], b[k : k + 512]).astype(bf16) for k in range(0, 3072, 512)]
    return sum(parts[1:], parts[0]), exact_matmul(a, b).astype(bf16)


@case("bug", allowed=PLACES)
def scales_in_the_other_order(rng):
    """vllm-project/vllm#54521: a float8 product reads the row-major scales of its blocks as column-major."""
    x, b = normal(rng, (64, 8, 128), f32), normal(rng, (1024, 256), fp8)
    scales = np.abs(x).max(-1, keepdims=True) / 448
    codes = (x / scales).astype(fp8).astype(f32)
    seen, right = ((codes * it).reshape(64, 1024) for it in (scales.reshape(8, 64).T[..., None], scales))
    return tiled_matmul(seen, b).astype(bf16), exact_matmul(right, b).astype(bf16)


@case("bug", {"kind": "grouped", "by": "factor", "group": [128, 128]}, allowed=PLACES)
def scales_not_reordered_with_the_rows(rng):
    """sgl-project/sglang#35703: the rows of Q, K and V are regrouped, but not the scales of their tiles."""
    codes, scales = normal(rng, (768, 512), fp8, 100).astype(f32), rng.uniform(1e-4, 1e-3, (6, 4))
    sides = scales, scales[[0, 3, 1, 4, 2, 5]]
    return tuple((codes * np.kron(it, np.ones((128, 128)))).astype(bf16) for it in sides)


@case("bug", allowed=(*PLACES, "copied"))
def groups_share_their_bytes(rng):
    """1bit-MONSTER/1bit-MONSTER#153: all 8 groups of 32 columns in a tile get the codes of the last."""
    codes, scales = rng.integers(-8, 8, (128, 4, 8, 32)), rng.uniform(0.008, 0.019, (128, 4, 8, 1))
    return tuple((it * scales).reshape(128, 1024).astype(f32) for it in (codes[:, :, 7:], codes))


@case("rounding", {"precision": "bfloat16"})
def layer_norm_with_rounded_statistics(rng):
    """pytorch/pytorch#109188: layer norms differ (assumed: one keeps mean and deviation in bfloat16)."""
    x = normal(rng, (2048, 12), bf16).astype(f32)
    mean, inverse = x.mean(1, keepdims=True), 1 / x.std(1, keepdims=True)
    actual = (x - mean.astype(bf16).astype(f32)) * inverse.astype(bf16).astype(f32)
    return actual.astype(bf16), ((x - mean) * inverse).astype(bf16)


@case("rounding", {"precision": "bfloat16"}, exact=True)
def neighbouring_values_of_a_product(rng):
    """pytorch/pytorch#111457: a few results of a product lie on either side of the exact one."""
    a, b = normal(rng, (256, 4096), bf16), normal(rng, (4096, 256), bf16)
    return tiled_matmul(a, b, 16).astype(bf16), tiled_matmul(a, b, 4096).astype(bf16)


@case("bug", {"kind": "grouped", "by": "offset", "group": [512]}, allowed=PLACES)
def carry_lacks_the_last_element(rng):
    """JuliaGPU/AcceleratedKernels.jl#127: an exclusive scan's carry leaves out each block's last element."""
    x = rng.integers(1, 100, (40, 512), np.int32)
    expected = x.cumsum(dtype=np.int32) - x.ravel()
    return expected - np.repeat(x[:, -1].cumsum(dtype=np.int32) - x[:, -1], 512), expected


@case("bug", {"kind": "grouped", "by": "offset", "group": [256]}, allowed=PLACES)
def carry_of_another_block(rng):
    """intel/torch-xpu-ops#4820: blocks of 256 are scanned, but their carries are added to blocks of 512."""
    x = normal(rng, (64, 256), f32)
    carries = x.sum(1).cumsum() - x.sum(1)
    return (x.cumsum(1) + carries[np.arange(64) // 2, None]).ravel(), x.cumsum(dtype=f64).astype(f32)


@case("bug")
def scale_of_the_packed_width(rng):
    """ROCm/hip-ep#621: scores are divided by the root of 192, where heads have 128 dimensions."""
    q, k, v = qkv(rng, (4,), 128, 256, 128, f16)
    return fused_attention(q * f16((128 / 192) ** 0.5), k, v)[0], exact_attention(q, k, v).astype(f16)


@case("bug", {"kind": "region", "ranges": [[0, 63], [32, 32], [0, 63]]}, ZEROS)
def odd_head_is_never_written(rng):
    """fla-org/flash-linear-attention#1029: two groups of 33 // 2 heads leave the last head out."""
    q, k, v = qkv(rng, (33,), 64, 64, 64, bf16)
    actual, _ = fused_attention(q, k, v)
    actual[32] = 0
    return tokens_first(actual), tokens_first(exact_attention(q, k, v).astype(bf16))


@case("bug")
def histogram_loses_updates(rng):
    """ComputationalRadiationPhysics/picongpu#2231: blocks add up their histograms without atomics."""
    parts = rng.gamma(20, 1.0, (512, 1024)).astype(f32)
    return np.where(rng.random(parts.shape) < 0.002, 0, parts).sum(0), parts.sum(0, dtype=f64).astype(f32)


@case("bug or unclear", allowed=("scaled",), exact=True)
def truncated_to_bfloat16(rng):
    """ROCm/aiter#5151: a residual sum is cut to bfloat16, and so always shrinks."""
    total = normal(rng, (2, 64, 1024), bf16).astype(f32).sum(0)
    return (total.view(np.uint32) >> 16).astype(np.uint16).view(bf16), total.astype(bf16)


@case("bug or unclear")
def gradient_summed_in_bfloat16(rng):
    """karpathy/llm.c#476: 8,192 terms are added to a bfloat16 gradient one at a time."""
    terms = rng.uniform(-1, 1, (8192, 768)).astype(bf16)
    return np.add.accumulate(terms)[-1], terms.astype(f64).sum(0).astype(bf16)


@case("rounding or unclear", allowed=(*PLACES, "rounding"))
def running_sum_in_bfloat16(rng):
    """tensorflow/tensorflow#118192: a GPU keeps a running sum of 10,000 values in bfloat16."""
    x = normal(rng, 10_240, bf16)
    return blocked_scan(x, 1024), np.cumsum(x, dtype=f64).astype(bf16)
