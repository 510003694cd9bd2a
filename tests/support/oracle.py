"""The rule of the manual in NumPy and Python integers, and arrays to try it on."""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from gpudiff.dtypes import NAMES, to_numpy

DEFAULTS = {
    "float16": (1e-3, 1e-5),
    "bfloat16": (1.6e-2, 1e-5),
    "float32": (1.3e-6, 1e-5),
    "complex64": (1.3e-6, 1e-5),
    "float64": (1e-7, 1e-7),
    "complex128": (1e-7, 1e-7),
}


def is_integer(array):
    return array.dtype.kind == "b" or "int" in array.dtype.name


def widen(array):
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def modulus(values):
    """Not np.abs: its last bit depends on the C library."""
    if values.dtype.kind != "c":
        return np.abs(values)
    return np.where(values.imag == 0, np.abs(values.real), np.sqrt(values.real**2 + values.imag**2))


def tolerances(actual, expected, options):
    if options.get("exact"):
        return 0, 0
    rtol, atol = np.maximum(*(DEFAULTS.get(side.dtype.name, (0, 0)) for side in (actual, expected)))
    return options.get("rtol", rtol), options.get("atol", atol)


def errors(actual, expected):
    """Flat: exact for integers, and infinite where either side is not finite."""
    if is_integer(actual) and is_integer(expected):
        return np.array(
            [abs(int(a) - int(e)) for a, e in zip(actual.flat, expected.flat, strict=True)], object
        )
    a, e = widen(actual).ravel(), widen(expected).ravel()
    with np.errstate(all="ignore"):
        error = np.where(np.isfinite(a) & np.isfinite(e), modulus(a - e), np.inf)
    if is_integer(actual) != is_integer(expected):
        for i in np.flatnonzero(np.isfinite(error) & (np.abs(a) >= 2**53)):
            x, y = (
                Fraction(int(side.flat[i]) if is_integer(side) else wide[i].real)
                for side, wide in ((actual, a), (expected, e))
            )
            error[i] = modulus(np.complex128(float(x - y), a[i].imag - e[i].imag))
    return error


def mismatches(actual, expected, options):
    """The flat indices, ascending."""
    rtol, atol = tolerances(actual, expected, options)
    a, e = widen(actual).ravel(), widen(expected).ravel()
    with np.errstate(all="ignore"):
        allowed = atol + rtol * modulus(e)
        close = np.array(
            [
                error <= float(limit)
                for error, limit in zip(errors(actual, expected).tolist(), allowed, strict=True)
            ],
            bool,
        )
    close = np.where(np.isfinite(a) & np.isfinite(e), close, a == e)
    if not options.get("nan_differs"):
        close |= np.isnan(a) & np.isnan(e)
    return np.flatnonzero(~close)


def assert_agrees(report, actual, expected, options):
    wrong = mismatches(actual, expected, options)
    flat = [
        int(np.ravel_multi_index(item["index"], actual.shape)) if actual.ndim else 0
        for item in [*report.first, report.worst]
        if item
    ]
    assert (report.count, report.mismatches, report.match) == (actual.size, len(wrong), not len(wrong))
    assert flat[:-1] == wrong[: options.get("show", 10)].tolist()
    if len(wrong):
        error = errors(actual, expected)
        finite = np.isfinite(widen(actual)).ravel() & np.isfinite(widen(expected)).ravel()
        rank = [
            (not finite[i], min(error[i], 2**64 - 1) if error.dtype == object else error[i]) for i in wrong
        ]
        worst = wrong[rank.index(max(rank))]
        assert flat[-1] == worst


def _values(rng, dtype, count):
    if dtype.kind == "b":
        return rng.random(count) < 0.5
    if "int" in dtype.name:
        wild = rng.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)
        return np.where(rng.random(count) < 0.5, wild, rng.integers(0, 100, count).astype(dtype))
    values = rng.standard_normal(count) * 10.0 ** rng.integers(-8, 4, count)
    special = rng.choice([0.0, -0.0, np.nan, np.inf, -np.inf, 1e-40, 3e38, 2.0**53], count)
    values = np.where(rng.random(count) < 0.03, special, values)
    return (values + 1j * rng.standard_normal(count) if dtype.kind == "c" else values).astype(dtype)


def _near(rng, expected, dtype, options):
    """Mostly equal, with some elements right at the tolerance and some anywhere."""
    wide = widen(expected)
    rtol, atol = tolerances(np.empty(0, dtype), expected, options)
    edge = wide + (atol + rtol * np.abs(wide)) * rng.choice([-1, 1, 1 - 1e-7, 1 + 1e-7, 0.5, 2], wide.size)
    same, edge = (
        side.astype(dtype) if dtype.kind == "c" else np.real(side).astype(dtype)
        for side in (expected if expected.dtype == dtype else wide, edge)
    )
    share = rng.choice([0, 0.002, 0.3])
    for other in (edge, _values(rng, dtype, wide.size)):
        chosen = rng.random(wide.size) < share
        same[chosen] = other[chosen]
    return same


def scattered(rng, values):
    """The same values with other strides: padded, reordered, reversed or misaligned."""
    if values.size == 0 or values.ndim == 0 or rng.random() < 0.3:
        return values
    order = rng.permutation(values.ndim)
    steps = rng.choice([1, 1, 1, -1, 2], values.ndim)
    shape = [
        values.shape[axis] * abs(step) + rng.choice([0, 0, 3])
        for axis, step in zip(order, steps, strict=True)
    ]
    skew = rng.choice([0, 0, 1, values.itemsize])
    storage = rng.integers(0, 2, np.prod(shape) * values.itemsize + skew, np.uint8) * np.uint8(0x7F)
    view = np.ndarray(shape, values.dtype, storage, skew)[tuple(slice(None, None, step) for step in steps)]
    view = view[tuple(slice(values.shape[axis]) for axis in order)].transpose(np.argsort(order))
    view[...] = values
    return view


SHAPES = st.one_of(
    st.lists(st.integers(0, 7), max_size=4),
    st.tuples(st.integers(1, 6000)),
    st.tuples(st.integers(1, 70), st.integers(1, 130)),
).map(tuple)
OPTIONS = st.one_of(
    st.just({}),
    st.just({"exact": True}),
    st.fixed_dictionaries(
        {},
        optional={
            "rtol": st.sampled_from([0, 1e-6, 1e-2, 3]),
            "atol": st.sampled_from([0, 1e-30, 0.5, 2]),
            "nan_differs": st.booleans(),
            "show": st.integers(0, 300),
        },
    ),
)


@st.composite
def cases(draw):
    """Actual, expected and options."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape, options = draw(SHAPES), draw(OPTIONS)
    names = [rng.choice(NAMES)] * 2 if rng.random() < 0.6 else rng.choice([*NAMES, *["float32"] * 6], 2)
    if sum(name.startswith(("float8", "float4")) for name in names) == 1 and not options.get("exact"):
        options = {"rtol": 0.1} | options  # Otherwise the rule counts steps, which has tests of its own.
    with np.errstate(all="ignore"):
        expected = _values(rng, to_numpy(names[1]), int(np.prod(shape)))
        actual = _near(rng, expected, to_numpy(names[0]), options).reshape(shape)
    expected = expected.reshape(shape)
    if expected.size > 1 and rng.random() < 0.1:
        return scattered(rng, actual), np.broadcast_to(expected[:1], shape), options
    return scattered(rng, actual), scattered(rng, expected), options
