"""Plants bugs of a known kind, and near misses of them, at random ranks, sizes and dtypes."""

import math
from typing import NamedTuple

import ml_dtypes
import numpy as np

FLOATS = [np.float32, np.float32, np.float64, np.float16, ml_dtypes.bfloat16]
INTEGERS = [np.int16, np.int32, np.int64]
ANY = [*FLOATS, *INTEGERS, np.uint8, np.complex64]
RTOL = {"float16": 1e-3, "bfloat16": 1.6e-2, "float32": 1.3e-6, "complex64": 1.3e-6, "float64": 1e-7}


class Case(NamedTuple):
    actual: np.ndarray
    expected: np.ndarray
    # The keys that a finding must have; for a near miss, those that none may have.
    finding: dict


class Maker:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.is_noisy = seed % 2 == 1

    def pick(self, items):
        return items[self.random.integers(len(items))]

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def shape(self, ranks=(1, 2, 3, 4)):
        rank = self.pick(ranks)
        side = math.exp(self.random.uniform(math.log(2000), math.log(40000)) / rank)
        return tuple(max(6, int(side * self.random.uniform(0.7, 1.4))) for _ in range(rank))

    def values(self, shape, dtype):
        if dtype is np.uint8:
            return self.random.integers(1, 256, shape, dtype)
        if dtype in INTEGERS:
            return self.random.integers(-3000, 3000, shape, dtype)
        values = self.random.normal(size=shape)
        if dtype is np.complex64:
            values = values + 1j * self.random.normal(size=shape)
        return values.astype(dtype)

    def sides(self, dtypes=ANY, shape=None):
        """A result that matches, and what it should be."""
        expected = self.values(shape or self.shape(), self.pick(dtypes))
        if not self.is_noisy or expected.dtype.name not in RTOL:
            return expected.copy(), expected
        noise = self.random.uniform(-0.45, 0.45, expected.shape) * RTOL[expected.dtype.name]
        return (wide(expected) * (1 + noise)).astype(expected.dtype), expected

    def spoil(self, actual, where):
        actual[where] = self.values(actual.shape, actual.dtype.type)[where]

    def scattered(self, shape, share):
        mask = np.zeros(math.prod(shape), bool)
        mask[self.random.choice(mask.size, max(1, int(share * mask.size)), replace=False)] = True
        return mask.reshape(shape)

    def some(self, shape):
        return self.scattered(shape, self.pick([0.02, 0.3, 1]))

    def box(self, shape):
        ranges = [[0, extent - 1] for extent in shape]
        for axis in self.random.permutation(len(shape))[: self.between(1, 2)]:
            count = self.between(max(2, shape[axis] // 8), shape[axis] - 2)
            first = self.pick([0, shape[axis] - count, self.between(0, shape[axis] - count)])
            ranges[axis] = [first, first + count - 1]
        return ranges


def wide(array):
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def slices(ranges):
    return tuple(slice(first, last + 1) for first, last in ranges)


def box(make):
    actual, expected = make.sides()
    ranges = make.box(actual.shape)
    make.spoil(actual, slices(ranges))
    return Case(actual, expected, {"kind": "region", "ranges": ranges})


def tail(make):
    actual, expected = make.sides()
    first = actual.size - make.between(8, 1500)
    make.spoil(actual.reshape(-1), np.s_[first:])
    return Case(actual, expected, {"kind": "region", "flat": [first, actual.size - 1]})


def frame(make):
    actual, expected = make.sides(shape=make.shape((2, 3)))
    width = make.between(1, 2)
    start = make.pick([0, width])
    inner = [[start, extent - 1 - width] for extent in actual.shape]
    outside = np.ones(actual.shape, bool)
    outside[slices(inner)] = False
    make.spoil(actual, outside)
    return Case(actual, expected, {"kind": "region", "around": inner})


def periodic(make):
    actual, expected = make.sides(shape=make.shape((1, 2, 3)))
    # Along the last axis, unless that is too short to repeat in.
    period = make.pick([size for size in (2, 3, 5, 8, 32, 128) if 4 * size <= actual.shape[-1]] or [0])
    if not period or (actual.ndim > 1 and make.between(0, 1)):
        period = make.pick([size for size in (7, 32, 37, 128) if math.gcd(size, actual.shape[-1]) == 1])
        indices, axes = np.arange(actual.size).reshape(actual.shape), []
    else:
        indices, axes = np.indices(actual.shape)[-1], [actual.ndim - 1]
    first = make.between(0, period - 1)
    last = make.pick([first, make.between(first, min(period - 1, first + period - 2))])
    make.spoil(actual, (first <= indices % period) & (indices % period <= last))
    finding = {"kind": "periodic", "axes": axes, "periods": [period], "remainders": [[[first, last]]]}
    return Case(actual, expected, finding)


def tiled(make):
    actual, expected = make.sides(shape=(make.between(64, 200), make.between(64, 200)))
    size = make.pick([4, 8, 16])
    row, column = make.between(0, size - 1), make.between(0, size - 1)
    make.spoil(actual, np.s_[row::size, column::size])
    finding = {"periods": [size, size], "remainders": [[[row, row]], [[column, column]]]}
    return Case(actual, expected, {"kind": "periodic", **finding})


def seams(make):
    actual, expected = make.sides(shape=(make.between(64, 200), make.between(64, 200)))
    size = make.pick([8, 16])
    make.spoil(actual, (np.indices(actual.shape) % size == size - 1).any(axis=0))
    return Case(actual, expected, {"kind": "periodic", "periods": [size, size], "union": True})


def constant(make):
    actual, expected = make.sides([*FLOATS, *INTEGERS, np.uint8])
    value = make.pick([0, 0, 7, np.frombuffer(b"\xcd" * 8, actual.dtype)[0].item()])
    actual[make.some(actual.shape)] = value
    return Case(actual, expected, {"kind": "constant", "value": value})


def nonfinite(make):
    actual, expected = make.sides(FLOATS)
    side, (word, value) = make.pick(["actual", "expected"]), make.pick([("nan", np.nan), ("inf", -np.inf)])
    where = make.some(actual.shape)
    (actual if side == "actual" else expected)[where] = value
    finding = {f"{side}_{word}": where.sum(), f"{side}_{word}_first": np.argwhere(where)[0].tolist()}
    return Case(actual, expected, {"kind": "nonfinite", **finding})


def transposed(make):
    shape = list(make.shape((2, 3, 4)))
    axes = sorted(make.random.permutation(len(shape))[:2].tolist())
    if make.between(0, 1):
        shape[axes[0]] = shape[axes[1]]
    actual, expected = make.sides(shape=tuple(shape))
    return Case(actual.swapaxes(*axes).reshape(shape), expected, {"kind": "transposed", "axes": axes})


def shifted(make):
    actual, expected = make.sides()
    axis, wraps = make.between(0, actual.ndim - 1), make.pick([False, True])
    by = make.pick([-1, 1]) * make.pick([1, make.between(1, min(200, actual.shape[axis] // 3))])
    actual = np.roll(actual, by, axis)
    if not wraps:
        make.spoil(np.moveaxis(actual, axis, 0), np.s_[:by] if by > 0 else np.s_[by:])
    shift = [by if it == axis else 0 for it in range(actual.ndim)]
    return Case(actual, expected, {"kind": "shifted", "shift": shift, "wraps": wraps, "flat": False})


def shifted_flat(make):
    actual, expected = make.sides(shape=make.shape((2, 3)))
    by = make.pick([-2, -1, 1, 2])
    return Case(np.roll(actual, by), expected, {"kind": "shifted", "shift": [by], "flat": True})


def scaled(make):
    actual, expected = make.sides([*FLOATS, np.int32, np.complex64])
    factor = make.pick([2, -1, 32] + ([0.5, 0.125, 1.5, 1 / 3] if actual.dtype.kind != "i" else []))
    where = make.some(actual.shape)
    actual[where] = (wide(actual) * factor).astype(actual.dtype)[where]
    return Case(actual, expected, {"kind": "scaled", "factor": factor})


def offset(make):
    actual, expected = make.sides([*FLOATS, *INTEGERS])
    term = make.pick([1, -1, 3] + ([0.5, -2.5] if actual.dtype.kind != "i" else []))
    where = make.some(actual.shape)
    actual[where] = (wide(actual) + term).astype(actual.dtype)[where]
    return Case(actual, expected, {"kind": "offset", "offset": term})


def permuted(make):
    """Noise on top of a permutation shows only where the mismatches are few."""
    actual, expected = make.sides()
    where = make.scattered(actual.shape, 40 / actual.size) if make.is_noisy else make.some(actual.shape)
    actual[where] = make.random.permutation(actual[where])
    return Case(actual, expected, {"kind": "permuted"})


def reinterpreted(make):
    held, declared = make.pick(
        [
            (np.float16, ml_dtypes.bfloat16),
            (ml_dtypes.bfloat16, np.float16),
            (np.float32, np.int32),
            (np.float64, np.float32),
            (np.float32, np.float64),
            (np.float16, np.float32),
            (np.int64, np.int32),
        ]
    )
    result, expected = make.sides([held])
    size = result.size * np.dtype(declared).itemsize
    actual = np.frombuffer(result.tobytes().ljust(size, b"\0")[:size], declared).reshape(result.shape)
    return Case(actual, expected, {"kind": "reinterpreted", "side": "actual", "dtype": np.dtype(held).name})


def byte_swapped(make):
    actual, expected = make.sides([*FLOATS, *INTEGERS])
    swapped = actual.view(f"u{actual.itemsize}").byteswap().view(actual.dtype)
    return Case(swapped, expected, {"kind": "reinterpreted", "byte_swapped": True})


def to_tf32(values):
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x1000) & 0xFFFFE000).view(np.float32)


def rounding(make):
    """A real product, computed at a lower precision."""
    rows, inner, columns = make.between(10, 60), make.between(64, 600), make.between(10, 60)
    a, b = (30 * make.values(shape, np.float32) for shape in ((rows, inner), (inner, columns)))
    precision = make.pick(["float32", "TF32", "float16", "bfloat16"])
    if precision == "float16":
        a /= 64
        actual = (wide(a) @ wide(b)).astype(np.float16).astype(np.float32)
    else:
        narrow = {"float32": np.asarray, "TF32": to_tf32, "bfloat16": lambda x: x.astype(ml_dtypes.bfloat16)}
        actual = narrow[precision](a).astype(np.float32) @ narrow[precision](b).astype(np.float32)
    expected = (wide(a) @ wide(b)).astype(np.float32)
    return Case(actual, expected, {"kind": "rounding", "precision": precision})


def outliers(make):
    actual, expected, _ = rounding(make)
    where = make.scattered(actual.shape, make.between(1, 3) / actual.size)
    actual[where] += 3 * np.abs(expected).max()
    return Case(actual, expected, {"kind": "outliers", "first": np.argwhere(where)[0].tolist()})


PLANTED = [
    *(
        box,
        tail,
        frame,
        periodic,
        tiled,
        seams,
        constant,
        nonfinite,
        transposed,
        shifted,
        shifted_flat,
        scaled,
    ),
    *(offset, permuted, reinterpreted, byte_swapped, rounding, outliers),
]


def garbage(make):
    actual, expected = make.sides(shape=make.pick([make.shape(), make.shape(), (make.between(1, 9),) * 2]))
    make.spoil(
        actual, make.scattered(actual.shape, make.pick([1, 0.9, 0.5, *10 ** make.random.uniform(-4, 0, 5)]))
    )
    return Case(actual, expected, {})


def half_filled_box(make):
    actual, expected = make.sides()
    inside = np.zeros(actual.shape, bool)
    inside[slices(make.box(actual.shape))] = True
    make.spoil(actual, inside & make.scattered(actual.shape, 0.5))
    return Case(actual, expected, {"kind": "region"})


def drifting_period(make):
    actual, expected = make.sides()
    period = make.pick([8, 32, 100])
    places = np.cumsum(make.random.integers(period - 1, period + 2, actual.size // (period + 2)))
    make.spoil(actual.reshape(-1), places)
    return Case(actual, expected, {"kind": "periodic"})


def nearly_zero(make):
    actual, expected = make.sides(FLOATS)
    where = make.some(actual.shape)
    actual[where] = (wide(make.values(actual.shape, np.float64)) / 1000).astype(actual.dtype)[where]
    return Case(actual, expected, {"kind": "constant"})


def tiny_garbage(make):
    actual, expected = make.sides([np.float32, np.float64])
    return Case(make.values(actual.shape, actual.dtype.type) / 1e9, expected, {"kind": "scaled"})


def half_transposed(make):
    actual, expected = make.sides(shape=(make.between(30, 100),) * 2)
    actual = actual.T.copy()
    make.spoil(actual, make.scattered(actual.shape, 0.25))
    return Case(actual, expected, {"kind": "transposed"})


def rows_shifted_unevenly(make):
    actual, expected = make.sides(shape=make.shape((2,)))
    rows = [np.roll(row, make.between(1, 3)) for row in actual]
    return Case(np.array(rows), expected, {"kind": "shifted"})


def unevenly_scaled(make):
    actual, expected = make.sides(FLOATS)
    actual = (wide(actual) * make.random.uniform(1.8, 2.2, actual.shape)).astype(actual.dtype)
    return Case(actual, expected, {"kind": "scaled"})


def unevenly_offset(make):
    actual, expected = make.sides(FLOATS)
    actual = (wide(actual) + make.random.uniform(0.7, 1.3, actual.shape)).astype(actual.dtype)
    return Case(actual, expected, {"kind": "offset"})


def permuted_but_one(make):
    actual, expected = make.sides()
    where = make.some(actual.shape)
    actual[where] = make.random.permutation(actual[where])
    actual[tuple(np.argwhere(where)[0])] = 0 if actual.dtype == np.uint8 else 5000
    return Case(actual, expected, {"kind": "permuted"})


def reinterpreted_at_the_start(make):
    actual, expected, _ = reinterpreted(make)
    actual = actual.copy()
    make.spoil(actual.reshape(-1), np.s_[300:])
    return Case(actual, expected, {"kind": "reinterpreted"})


def rounding_with_outliers(make):
    return outliers(make)._replace(finding={"kind": "rounding"})


def lost_term(make):
    """Errors as small as those of float16, but all to one side."""
    terms = make.random.uniform(0, 1, (make.between(20, 200), make.between(500, 2000)))
    sums = [it.sum(axis=1).astype(np.float32) for it in (terms[:, 1:], terms)]
    return Case(*sums, {"kind": "rounding"})


def small_scattered_errors(make):
    actual, expected = make.sides([np.float32, np.float64])
    where = make.scattered(actual.shape, 0.01)
    actual[where] += (make.values(actual.shape, actual.dtype.type) / 1000)[where]
    return Case(actual, expected, {"kind": "rounding"})


NEAR_MISSES = [
    *(half_filled_box, drifting_period, nearly_zero, half_transposed, rows_shifted_unevenly, unevenly_scaled),
    *(unevenly_offset, permuted_but_one, reinterpreted_at_the_start, rounding_with_outliers, lost_term),
    *(small_scattered_errors, tiny_garbage),
]
