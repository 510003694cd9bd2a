"""More models of public reports. Sizes and inputs are ours, and what each should say is model-labelled."""

import numpy as np

from .case import PLACES, ZEROS, case
from .kernels import (
    bf16,
    causal,
    exact_attention,
    exact_matmul,
    f16,
    f32,
    f64,
    fp8,
    fused_attention,
    normal,
    photo,
    qkv,
    softmax,
    tiled_matmul,
    tokens_first,
)

ROW_FACTOR = {"kind": "grouped", "by": "factor"}


def rms_norm(x, epsilon=1e-6):
    return x / np.sqrt((x**2).mean(-1, keepdims=True) + epsilon)


def resized(image, rows, columns):
    """Bilinear, at these source coordinates."""
    for places in (rows, columns):
        places = places.clip(0, len(image) - 1)
        low = np.minimum(places.astype(int), len(image) - 2)
        share = (places - low)[:, None]
        image = (image[low] * (1 - share) + image[low + 1] * share).T
    return image


def centres(source, target):
    return (np.arange(target) + 0.5) * source / target - 0.5


@case("bug", {"kind": "periodic", "periods": [80], "remainders": [[[64, 79]]]}, ZEROS)
def tail_of_each_tile(rng):
    """amd/IRON#198: a loop over vectors of 32 leaves the last 16 of each tile of 80 unwritten."""
    expected = normal(rng, 80 * 512, bf16) + normal(rng, 80 * 512, bf16)
    return np.where(np.arange(80 * 512) % 80 < 64, expected, bf16(0)), expected


@case("bug or unclear")
def sum_drops_remainder(rng):
    """NVIDIA/cccl#2112: a reduction skips what is left over after the last vector of 4."""
    x = rng.uniform(0.5, 1, 10_003).astype(f32)
    return x[:10_000].sum(keepdims=True), x.sum(dtype=f64, keepdims=True).astype(f32)


@case("bug", {"kind": "transposed"})
def quantised_with_the_inputs_strides(rng):
    """pytorch/FBGEMM#2713: float8 output gets a transposed input's strides, but is returned as dense."""
    x = normal(rng, (384, 256), f32)
    expected = (x * 448 / np.abs(x).max(1, keepdims=True)).astype(fp8)
    return expected.T.reshape(384, 256), expected


@case("bug", allowed=PLACES)
def softcap_ignored(rng):
    """sgl-project/sgl-kernel-xpu#491: the cap of 50 on the logits is never applied."""
    q, k, v = qkv(rng, (4,), 256, 256, 64, bf16)
    q = q * bf16(4)
    scores = exact_matmul(q, k.swapaxes(-1, -2)) / 8
    return fused_attention(q, k, v)[0], (softmax(50 * np.tanh(scores / 50)) @ v.astype(f64)).astype(bf16)


@case("bug", ZEROS, allowed=PLACES)
def row_maximum_stuck_at_zero(rng):
    """Dao-AILab/flash-attention#2082: where all logits are far below 0, a token's head comes out as zeros."""
    q, k, v = qkv(rng, (14,), 88, 448, 64, bf16)
    mask = causal(88, 448, 360)
    actual, _ = fused_attention(q, k, v, mask)
    actual[:, :24][rng.random((14, 24)) < 0.05] = 0
    return tokens_first(actual), tokens_first(exact_attention(q, k, v, mask).astype(bf16))


@case("bug", {"kind": "nonfinite", "expected_nan": 0}, allowed=(*PLACES, "constant"))
def fixed_maximum_overflows(rng):
    """HabanaAI/vllm-fork#275: a softmax subtracts 10, not the maximum, and one head's logits are huge."""
    logits = normal(rng, (8, 64, 256), f32, 2)
    logits[3] *= 100
    with np.errstate(all="ignore"):
        weights = np.exp(logits - 10)
        return (weights / weights.sum(-1, keepdims=True)).astype(bf16), softmax(logits.astype(f64)).astype(
            bf16
        )


@case("bug", {**ROW_FACTOR, "group": [1, 1, 64]}, allowed=PLACES)
def padding_in_the_denominator(rng):
    """ggml-org/llama.cpp#29034: the cap turns the -inf of 63 padded keys into a finite logit."""
    q, k, v = qkv(rng, (4,), 128, 65, 64, f32)
    scores = 5 * np.tanh(exact_matmul(q, k.swapaxes(-1, -2)) / 8 / 5)
    padded = np.pad(scores, ((0, 0), (0, 0), (0, 63)), constant_values=-5).astype(f32)
    return softmax(padded)[..., :65] @ v, (softmax(scores) @ v).astype(f32)


@case("bug", {"kind": "grouped", "by": "offset", "group": [1, 256]}, allowed=(*PLACES, "constant"))
def zero_points_read_as_int64(rng):
    """pytorch/executorch#21773: each channel's int32 zero point is read as an int64, and kept as an int32."""
    codes, scales = rng.integers(0, 256, (64, 256)), rng.uniform(0.01, 0.02, (64, 1))
    memory = rng.integers(30, 200, 128, np.int32)
    seen = memory.view(np.int64).astype(np.int32)
    return tuple(((codes - zeros[:, None]) * scales).astype(f32) for zeros in (seen, memory[:64]))


@case("bug", {"kind": "periodic", "periods": [66], "remainders": [[[33, 33]]]})
def odd_group_shares_a_byte(rng):
    """Comfy-Org/comfy-kitchen#50: both halves of a byte take one scale, though groups of 33 split it."""
    codes, scales = rng.integers(-8, 8, (128, 33 * 16)), rng.uniform(0.005, 0.02, (128, 16))
    zeros, k = rng.normal(0, 0.01, (128, 16)), np.arange(33 * 16)
    return tuple((codes * scales[:, g] + zeros[:, g]).astype(f16) for g in (k // 2 * 2 // 33, k // 33))


@case("bug or unclear", allowed=PLACES)
def resize_on_another_grid(rng):
    """kornia/kornia-rs#1002: one side aligns the corners, and the other the centres of pixels."""
    image = photo(rng, 240, 320)
    corners = resized(image, np.linspace(0, 239, 160), np.linspace(0, 319, 224))
    return corners.astype(f32), resized(image, centres(240, 160), centres(320, 224)).astype(f32)


@case("bug", {"kind": "region", "around": [[4, 1995]]}, allowed=("offset", "scaled", "grouped"))
def border_repeated_or_zero(rng):
    """ConcaveTrillion/pd-book-tools#185: one filter repeats the edge, and the other pads it with zeros."""
    x, window = rng.uniform(100, 200, 2000).astype(f32), np.full(9, 1 / 9, f32)
    return np.convolve(np.pad(x, 4, "edge"), window, "valid"), np.convolve(
        x.astype(f64), window, "same"
    ).astype(f32)


@case("rounding")
def pixels_off_by_one(rng):
    """NVIDIA/DALI#1602: two linear resizes differ by 1 (assumed: one has weights of 8 bits)."""
    image = (255 * photo(rng, 240, 320)).round()
    places = centres(240, 173), centres(320, 224)
    coarse = [(it * 256).round() / 256 for it in places]
    return tuple(resized(image, *it).round().astype(np.uint8) for it in (coarse, places))


@case("rounding")
def rotation_in_tf32(rng):
    """pytorch/pytorch#79270: points go through an identity matrix in TF32, 1,000 from the origin."""
    points, origin = normal(rng, (1024, 3), f32, 500), f32([0, 0, 1000])
    bits = (points - origin).view(np.uint32)
    return ((bits + 0x1000) & 0xFFFFE000).view(f32) + origin, points


@case("rounding", {"precision": "float32"})
def running_sum_in_float32(rng):
    """pytorch/pytorch#180153: a running sum is kept in float32 on the GPU, and in float64 on the CPU."""
    x = normal(rng, 10_000, f32, 1e10)
    return np.cumsum(x), np.cumsum(x, dtype=f64).astype(f32)


@case("bug", allowed=("grouped", "scaled"))
def epsilon_added_to_the_count(rng):
    """xlite-dev/LeetCUDA#309: variance / (K + epsilon), for variance / K + epsilon."""
    x = normal(rng, (256, 512), f32, 0.1)
    x -= x.mean(1, keepdims=True)
    return x / np.sqrt((x**2).sum(1, keepdims=True) / f32(512 + 1e-5)), rms_norm(x.astype(f64), 1e-5).astype(
        f32
    )


@case("bug", ROW_FACTOR, allowed=PLACES)
def rows_share_a_reduction(rng):
    """ml-explore/mlx#3792: two rows of a block mix their partial sums of squares."""
    x = normal(rng, (128, 512), bf16).astype(f32)
    halves = (x.reshape(64, 2, 2, 256) ** 2).sum(-1)
    mixed = halves.sum(1).reshape(128, 1) / 512
    return (x / np.sqrt(mixed)).astype(bf16), rms_norm(x.astype(f64)).astype(bf16)


@case("bug", allowed=("grouped", *PLACES))
def group_norm_counts_padding(rng):
    """tenstorrent/tt-metal#51159: 200 positions are padded to 224, and all enter mean and variance."""
    x = (normal(rng, (2, 200, 8, 16), f32) + 1.5).astype(bf16).astype(f64)

    def normalised(over):
        return ((x - over.mean((1, 3), keepdims=True)) / over.std((1, 3), keepdims=True)).reshape(2, 200, 128)

    return normalised(np.pad(x, ((0, 0), (0, 24), (0, 0), (0, 0)))).astype(bf16), normalised(x).astype(bf16)


@case("rounding", exact=True)
def block_size_changes_the_order(rng):
    """vllm-project/vllm#48391: the size of a block changes the order of a float32 sum of squares."""
    x = normal(rng, (256, 4096), bf16).astype(f32)
    sums = [np.cumsum((x**2).reshape(256, -1, block).sum(1), 1)[:, -1:] for block in (1024, 256)]
    return tuple((x / np.sqrt(it / 4096)).astype(bf16) for it in sums)


@case("bug", allowed=PLACES)
def stale_zero_points(rng):
    """sgl-project/sglang#37759: the second group of the first tile of K gets another group's zero points."""
    a, codes = normal(rng, (64, 2048), f16), rng.integers(0, 16, (64, 32, 512))
    zeros, scales = rng.integers(7, 10, (64, 1, 512)), rng.uniform(0.005, 0.01, (64, 1, 512))
    stale = zeros[[0, 0, *range(2, 64)]]
    seen, right = (((codes - it) * scales).reshape(2048, 512).astype(f16) for it in (stale, zeros))
    return tiled_matmul(a, seen).astype(f16), exact_matmul(a, right).astype(f16)


@case("bug", allowed=("grouped", "scaled"))
def epsilon_of_another_model(rng):
    """paiml/aprender#1606: an epsilon of 1e-5 for 1e-6, where the mean square is about 4e-4."""
    x = normal(rng, (128, 896), f32, 0.02)
    return rms_norm(x, f32(1e-5)), rms_norm(x.astype(f64)).astype(f32)
