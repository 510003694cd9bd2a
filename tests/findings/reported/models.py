"""NumPy models of public reports of wrong numbers from GPU kernels.

A docstring names the report and the cause, then what the two arrays alone can tell (model-labelled).
A cause marked "assumed" was not confirmed in the thread.
"""

import numpy as np

from .case import PLACES, ZEROS, case
from .kernels import (
    bf16,
    blocked_scan,
    causal,
    exact_attention,
    exact_matmul,
    f16,
    f32,
    f64,
    fp4,
    fused_attention,
    normal,
    photo,
    qkv,
    quantise_fp4,
    softmax,
    tiled_matmul,
    tokens_first,
)


@case("bug", {"kind": "constant", "value": 0, "ranges": [[0, 1], [0, 255], [0, 3], [0, 63]]}, allowed=PLACES)
def causal_mask_bottom_right(rng):
    """Dao-AILab/flash-attention#1778: with more queries than keys, the kernel aligns the
    causal mask to the last query, and the reference to the first.

    Should say: tokens 0..255 of axis 1 are all 0; the other tokens are wrong too.
    """
    q, k, v = qkv(rng, (2, 4), 512, 256, 64, f16)
    actual, _ = fused_attention(q, k, v, causal(512, 256, -256))
    return tokens_first(actual), tokens_first(exact_attention(q, k, v, causal(512, 256)).astype(f16))


@case("bug", bounds=[[0, 1], [128, 511], [0, 3], [0, 63]], allowed=PLACES)
def window_one_too_wide(rng):
    """huggingface/transformers#39408: the sliding window admits one key too many.

    Should say: tokens 0..127 of axis 1 have only rounding noise; from token 128 on it is a bug.
    """
    q, k, v = qkv(rng, (2, 4), 512, 512, 64, bf16)
    actual, _ = fused_attention(q, k, v, causal(512, 512) & ~causal(512, 512, -129))
    expected = exact_attention(q, k, v, causal(512, 512) & ~causal(512, 512, -128))
    return tokens_first(actual), tokens_first(expected.astype(bf16))


@case("bug", {"kind": "region", "ranges": [[0, 1], [0, 255], [20, 31], [0, 63]]}, ZEROS)
def gqa_heads_collide(rng):
    """HazyResearch/HipKittens#22: the map from block to head assumes as many KV heads as
    heads in a group, so some heads are computed twice and others never.

    Should say: heads 20..31 of axis 2 are 0; the rest is rounding noise.
    """
    heads, group = 32, 4
    q = normal(rng, (2, heads, 256, 64), bf16)
    k, v = (normal(rng, (2, heads // group, 256, 64), bf16).repeat(group, 1) for _ in range(2))
    actual = np.zeros_like(q)
    for block in range(heads):
        h = block % group * group + block // group
        actual[:, h], _ = fused_attention(q[:, h], k[:, h], v[:, h])
    return tokens_first(actual), tokens_first(exact_attention(q, k, v).astype(bf16))


@case("bug", {"form": "starts", "axis": 0}, {"form": "grows", "axis": 0}, {"form": "falls", "axis": 2})
def rope_wrong_pairing(rng):
    """vllm-project/vllm-ascend#12765: rotation pairs the two halves, not neighbours.

    Should say: token 0 is right, and the error grows with position and falls along the last axis.
    """
    x = normal(rng, (256, 8, 128), bf16)
    angles = np.arange(256)[:, None, None] * 10000.0 ** (-np.arange(64) / 64)

    def rotate(first, second, dtype):
        a, b = x[..., first].astype(dtype), x[..., second].astype(dtype)
        cos, sin = np.cos(angles).astype(dtype), np.sin(angles).astype(dtype)
        out = np.empty_like(x)
        out[..., first], out[..., second] = a * cos - b * sin, b * cos + a * sin
        return out

    return rotate(np.s_[:64], np.s_[64:], f32), rotate(np.s_[0::2], np.s_[1::2], f64)


@case("bug", reason="a lost term")
def gemv_drops_k_tail(rng):
    """NVIDIA/cutlass#3536: the last, partial tile of K is never accumulated.

    Should say: about 17% error everywhere, far above rounding, yet well correlated: a lost term.
    """
    a, x = normal(rng, (4096, 1056), fp4, 2), normal(rng, (1056, 1), fp4, 2)
    return tiled_matmul(a[:, :1024], x[:1024], 256).ravel(), exact_matmul(a, x).astype(f32).ravel()


@case(
    "bug",
    {"kind": "tiles", "tile": [128, 128], "count": 12},
    {"kind": "grouped", "by": "offset", "group": [1024, 1]},
)
def stream_k_omits_bias(rng):
    """ROCm/tritonBLAS#67: tiles that several workers share never get the bias.

    Should say: the last 12 tiles of 128x128 are wrong, by one amount in each column.
    """
    a, b, bias = (normal(rng, shape, f16) for shape in ((1024, 512), (512, 1024), 1024))
    tile = np.arange(64).reshape(8, 8).repeat(128, 0).repeat(128, 1)
    actual = tiled_matmul(a, b) + np.where(tile < 64 - 64 % 26, bias, 0)
    return actual.astype(f16), (exact_matmul(a, b) + bias).astype(f16)


@case("bug", {"kind": "reordered", "axis": 1, "group": 32})
def nibbles_split_or_paired(rng):
    """kekzl/imp#567: a byte holds elements j and j + 16, but is read as 2j and 2j + 1.

    Should say: the same permutation inside every group of 32 along the last axis.
    """
    values, scales = quantise_fp4(normal(rng, (256, 1024), f32, 0.02), 32)
    scales = 2 ** np.ceil(np.log2(scales))
    codes = values.astype(fp4).view(np.uint8)
    packed = codes[..., :16] | codes[..., 16:] << 4
    unpacked = np.stack([packed & 15, packed >> 4], -1).reshape(codes.shape).view(fp4).astype(f32)
    return tuple((x * scales).reshape(256, 1024).astype(f16) for x in (unpacked, values))


@case("bug", {"kind": "tiles", "tile": [16, 64]})
def pipeline_stage_race(rng):
    """vllm-project/vllm#11205: a warp sometimes reads a shared-memory stage that the next
    asynchronous copy has already overwritten (assumed from the race that a sanitizer found).

    Should say: a few aligned blocks of 16x64 are wrong, at no regular places: a race.
    """
    a, b = normal(rng, (128, 1024), f16), (rng.integers(-8, 8, (1024, 2048)) * 0.01).astype(f16)
    actual = tiled_matmul(a, b)
    for row, column in np.argwhere(rng.random((8, 32)) < 0.05):
        rows, columns = np.s_[16 * row : 16 * row + 16], np.s_[64 * column : 64 * column + 64]
        seen, k = b[:, columns].copy(), 16 * rng.integers(48)
        seen[k : k + 16] = seen[k + 256 : k + 272]
        actual[rows, columns] = tiled_matmul(a[rows], seen)
    return actual.astype(f16), exact_matmul(a, b).astype(f16)


@case("bug", {"kind": "grouped", "by": "factor", "group": [1, 768]}, allowed=PLACES)
def layernorm_counts_padding(rng):
    """linkedin/Liger-Kernel#518: the padding up to a power of two enters the variance.

    Should say: each row is off by its own factor, a little under 1; not rounding.
    """
    x = normal(rng, (512, 768), f32)
    padded = np.pad(x, ((0, 0), (0, 256)))
    centred = padded - padded.sum(1, keepdims=True) / 768
    actual = centred[:, :768] / np.sqrt((centred**2).sum(1, keepdims=True) / 768 + f32(1e-6))
    x = x.astype(f64)
    return actual, ((x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)).astype(f32)


@case("bug", {"kind": "copied", "from": [0, 299_999]}, allowed=PLACES)
def byte_offset_wraps(rng):
    """NVIDIA/cccl#8800: a scatter's byte offset wraps at 32 bits; here at 22, to stay small.

    Should say: from index 2^20 on, the result repeats its own beginning: an overflow.
    """
    source = rng.integers(0, 2**32, 2**20 + 300_000, np.uint32)
    return source[(np.arange(len(source)) * 4 % 2**22) // 4], source


@case("bug", {"kind": "conjugated", "swapped": False}, allowed=PLACES)
def fft_opposite_sign(rng):
    """DTolm/VkFFT#18: the forward transform uses the other sign in its exponent.

    Should say: for this real input, the result is the complex conjugate.
    """
    x = normal(rng, (16, 1024), f32)
    actual = np.fft.ifft(x.astype(np.complex64), norm="forward")
    return actual, np.fft.fft(x.astype(f64)).astype(np.complex64)


@case("bug", {"kind": "reordered", "axis": 2, "order": [2, 1, 0]})
def red_and_blue_swapped(rng):
    """CVCUDA/CV-CUDA#182: the conversion from YUV stores red where blue belongs.

    Should say: channels 0 and 2 are swapped; channel 1 is right.
    """
    yuv = np.stack([40 + 170 * photo(rng, 240, 320)] + [100 * photo(rng, 240, 320) - 50 for _ in "uv"], -1)
    yuv = yuv.round()
    to_bgr = np.array([[1, 1, 1], [2.032, -0.395, 0], [0, -0.581, 1.14]])
    fixed_point = np.floor((yuv @ np.round(to_bgr[:, ::-1] * 2**14) + 2**13) / 2**14)
    return tuple(x.clip(0, 255).astype(np.uint8) for x in (fixed_point, (yuv @ to_bgr).round()))


@case("rounding", {"precision": "float16", "accumulates": True})
def rounding_cumsum_half(rng):
    """pytorch/pytorch#180150: a long running sum is kept in float16.

    Should say: float16 rounding that accumulates along the axis.
    """
    x = normal(rng, 512_000, f16)
    return blocked_scan(x, 2048), np.cumsum(x, dtype=f64).astype(f16)


@case("rounding", {"precision": "bfloat16"})
def rounding_softmax_bf16(rng):
    """tinygrad/tinygrad#12280: a softmax computed in bfloat16 against one in float32, with
    probabilities over many orders of magnitude.

    Should say: bfloat16 rounding.
    """
    logits = normal(rng, (256, 1024), bf16, 3)
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    actual = weights / weights.astype(f32).sum(-1, keepdims=True).astype(bf16)
    return actual, softmax(logits.astype(f32)).astype(bf16)
