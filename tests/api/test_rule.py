"""The rule, on the CPU path."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings

import gpudiff
from gpudiff.dtypes import NAMES, to_numpy
from support import oracle

SMALL_FLOATS = [
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "bfloat16",
    "float8_e4m3fnuz",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float4_e2m1fn",
]


def every_value(name):
    dtype = to_numpy(name)
    return np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)


def finite_values(name):
    with np.errstate(invalid="ignore"):
        values = every_value(name).astype(np.float64)
    return np.unique(values[np.isfinite(values)])


@settings(max_examples=1500)
@given(oracle.cases())
def test_agrees_with_numpy(case):
    actual, expected, options = case
    oracle.assert_agrees(gpudiff.compare(actual, expected, **options), actual, expected, options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_agrees_with_isclose_across_threads(dtype):
    rng = np.random.default_rng(1)
    expected = rng.standard_normal(5_000_003).astype(dtype)
    actual = (expected + (1e-4 + 1e-3 * np.abs(expected)) * rng.normal(1, 1e-4, expected.size)).astype(dtype)
    wrong = np.flatnonzero(~np.isclose(actual.astype("f8"), expected.astype("f8"), 1e-3, 1e-4))
    report = gpudiff.compare(actual, expected, rtol=1e-3, atol=1e-4)
    assert (report.mismatches, [item["index"][0] for item in report.first]) == (
        len(wrong),
        wrong[:10].tolist(),
    )


@pytest.mark.parametrize("name", SMALL_FLOATS)
@pytest.mark.parametrize("wide", [np.float32, np.float64])
def test_every_small_float_is_decoded(name, wide):
    with np.errstate(invalid="ignore"):
        assert gpudiff.compare(every_value(name), every_value(name).astype(wide), exact=True).match


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_a_number_is_rounded_to_the_dtype(name):
    values = finite_values(name)
    middles = (values[1:] + values[:-1]) / 2
    for number in [*middles[:: max(len(middles) // 200, 1)], 0.1, 1e-30]:
        assert gpudiff.compare(np.array([number]).astype(to_numpy(name)), number, exact=True).match, number


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_ulp_counts_steps_of_the_coarser_dtype(name):
    values = finite_values(name)
    for expected_dtype in (to_numpy(name), np.float64):
        actual, expected = values[3:].astype(to_numpy(name)), values[:-3].astype(expected_dtype)
        assert gpudiff.compare(actual, expected, ulp=3).match
        report = gpudiff.compare(actual, expected, ulp=2)
        assert (report.mismatches, report.largest["ulp"]) == (len(actual), 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ulp_of_wide_floats(dtype):
    expected = np.array([0, -np.finfo(dtype).smallest_subnormal, np.finfo(dtype).tiny, 1, -1, 1e30], dtype)
    actual = np.nextafter(np.nextafter(expected, dtype(np.inf)), dtype(np.inf))
    assert [gpudiff.compare(actual, expected, ulp=steps).mismatches for steps in (1, 2)] == [6, 0]


def test_float8_against_a_wider_type_allows_one_step():
    actual = np.array([1, 1, 1], ml_dtypes.float8_e4m3fn)
    report = gpudiff.compare(actual, np.array([1.125, 1.13, 0.9375], np.float32))
    assert [item["index"] for item in report.first] == [[1]]


def test_integers_never_pass_through_a_double():
    top = np.array([2**63 - 1, 2**53 + 1], np.int64)
    assert gpudiff.compare(top, top - 1).first[0] == {
        "index": [0],
        "actual": 2**63 - 1,
        "expected": 2**63 - 2,
    }
    assert gpudiff.compare(top, top - 1, atol=1).match
    assert not gpudiff.compare(top[1:], np.array([2.0**53]), exact=True).match
    assert not gpudiff.compare(np.array([-1], np.int64), np.array([2**64 - 1], np.uint64)).match
    assert gpudiff.compare(top, 2**63 - 1).mismatches == 1
    assert gpudiff.compare(np.array([44], np.uint8), 300).mismatches == 1
    assert gpudiff.compare(np.array([10**9]), 1e9 + 0.5).mismatches == 1


def test_non_finite_values():
    actual = np.array([100, np.nan, np.inf, np.inf, -0.0, np.nan], np.float32)
    expected = np.array([1, np.nan, np.inf, -np.inf, 0, 1], np.float32)
    report = gpudiff.compare(actual, expected)
    assert (report.mismatches, report.both_nan) == (3, 1)
    assert report.worst == {"index": [3], "actual": "inf", "expected": "-inf"}
    assert gpudiff.compare(actual, expected, nan_differs=True).mismatches == 4
    assert gpudiff.compare(actual[3:4], expected[3:4], rtol=1e30, atol=1e300).mismatches == 1
    assert "1 NaN on both sides" in str(gpudiff.compare(actual[1:3], expected[1:3]))


def test_any_byte_but_zero_is_true():
    assert gpudiff.compare(np.array([2, 0], np.uint8).view(bool), np.array([True, False])).match


@pytest.mark.parametrize("name", NAMES)
def test_default_tolerances(name):
    zeros = np.zeros(1, to_numpy(name))
    rule = gpudiff.compare(zeros, zeros).rule
    assert (rule["rtol"], rule["atol"]) == oracle.DEFAULTS.get(name, (0, 0))


@pytest.mark.parametrize(
    "options",
    [
        {"exact": True, "rtol": 1},
        {"ulp": 1, "atol": 1},
        {"rtol": -1},
        {"atol": np.nan},
        {"show": -1},
        {"show": 10**6},
        {"dtype": "flaot"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(gpudiff.Error):
        gpudiff.compare(np.zeros(1), np.zeros(1), **options)


@pytest.mark.parametrize(("name", "above"), [("float4_e2m1fn", 1.5), ("float8_e8m0fnu", 2)])
def test_a_whole_step_of_the_coarsest_floats_is_not_rounding(name, above):
    ones, wide = np.ones(5, to_numpy(name)), np.array([1, above - 0.01, 0.51, above, 0.5], "f4")
    for report in (gpudiff.compare(ones, wide), gpudiff.compare(wide, ones)):
        assert [item["index"] for item in report.first] == [[3], [4]]
    assert gpudiff.compare(ones, wide, ulp=1).match
