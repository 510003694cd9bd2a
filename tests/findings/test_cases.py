"""Findings together, on degenerate data, in any layout, and in parts of an array."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpudiff

from . import generator


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def zeroed(array, *parts):
    array = array.copy()
    for part in parts:
        array[part] = 0
    return array


def kinds(report):
    return [finding["kind"] for finding in report.findings]


def test_findings_combine_a_line_each(compare):
    expected = normal(1000, 1000)
    lines = str(compare(zeroed(expected, np.s_[:, 992:]), expected)).splitlines()
    assert lines[1].startswith("  bug     ")
    assert lines[2:5] == [
        "  where   columns 992..999 of every row: the 8 left over after 31 tiles of 32",
        "  what    all 8,000 are 0: never written?",
        "  bounds  [0..999, 992..999]",
    ]
    assert len(lines) <= 24


def test_a_finding_says_how_much_it_explains(compare):
    expected = normal(300, 300)
    actual = zeroed(expected, np.s_[100:200, 50:90])
    actual[[5, 250, 299], [7, 11, 200]] = 99
    region, constant = compare(actual, expected).findings
    assert (region["ranges"], region["explained"]) == ([[100, 199], [50, 89]], 4000)
    assert "3 more elsewhere" in region["text"]
    assert constant["text"].startswith("4,000 of the 4,003 are 0")


def test_a_guess_is_checked_against_elements_outside_the_sample(compare):
    expected = normal(500, 400)
    for actual in (2 * expected, expected.T.reshape(500, 400).copy(), np.roll(expected, 3, 0)):
        actual[123, 45] = 1000
        (finding,) = compare(actual, expected).findings
        assert finding["explained"] == compare(actual, expected).mismatches - 1


def test_unwritten_elements_match_where_zero_is_expected(compare):
    expected = np.maximum(normal(500, 500), 0)
    region, constant = compare(zeroed(expected, np.s_[:, 480:]), expected).findings
    assert (region["ranges"], constant["value"]) == ([[0, 499], [480, 499]], 0)
    assert "of the 10,000 there differ" in region["text"]


def test_a_thin_box_is_not_lost_beside_a_large_one(compare):
    expected = normal(2000, 500)
    region = compare(zeroed(expected, np.s_[:, :100], np.s_[777, 300:310]), expected).findings[0]
    assert region["boxes"] == [[[0, 1999], [0, 99]], [[777, 777], [300, 309]]]


def test_a_bug_under_noise_is_found_and_is_not_rounding(compare):
    a, b = normal(300, 256), normal(256, 200)
    actual = generator.to_tf32(a) @ generator.to_tf32(b)
    assert kinds(compare(actual, a @ b)) == ["rounding"]
    report = compare(zeroed(actual, np.s_[:, 192:]), a @ b)
    assert kinds(report) == ["outliers", "region", "constant"]
    assert report.findings[1]["ranges"] == [[0, 299], [192, 199]]


@pytest.mark.parametrize("seed", range(8))
def test_the_tolerance_that_rounding_offers_passes(compare, seed):
    actual, expected, _ = generator.rounding(generator.Maker(seed))
    report = compare(actual, expected)
    (finding,) = report.findings
    assert not report.match
    assert compare(actual, expected, rtol=finding["rtol"], atol=finding["atol"]).match


def test_a_transposed_product_may_have_rounding_errors_too(compare):
    a, b = 10 * normal(90, 2000), normal(2000, 70)
    (finding,) = compare((a @ b).T.reshape(90, 70), (a.astype(float) @ b).astype(np.float32)).findings
    assert finding["kind"] == "transposed" and "within" in finding["text"]


def test_a_halo_shifts_both_axes(compare):
    padded = normal(301, 2001)
    (finding,) = compare(padded[:-1, :-1], padded[1:, 1:]).findings
    assert (finding["shift"], finding["wraps"]) == ([1, 1], False)


RAMP = np.arange(4096, dtype=np.float32).reshape(64, 64)
ONES = np.ones((64, 64), np.float32)


@pytest.mark.parametrize(
    ("actual", "expected", "simplest"),
    [
        (0 * RAMP, RAMP + 1, ["constant"]),
        (2 * ONES, ONES, ["constant"]),
        (RAMP + 1, RAMP, ["offset"]),
        (normal(64, 64), 0 * ONES, []),
        (2 * (RAMP + RAMP.T + 1), RAMP + RAMP.T + 1, ["scaled"]),
        (np.float32([1, 2]), np.float32([2, 1]), []),
        (np.float32([4]), np.float32([2]), []),
        (np.float32([1.002]), np.float32([1]), []),
        (np.array([True, False] * 4), np.array([False, True] * 4), []),
    ],
)
def test_degenerate_data_gets_the_simplest_finding_or_none(compare, actual, expected, simplest):
    assert kinds(compare(actual, expected)) == simplest


def test_indices_are_the_whole_arrays_under_a_slice(compare):
    expected = normal(200, 1000)
    actual = zeroed(expected, np.s_[50:80, 900:])
    assert compare(actual, expected, slice="40:,500::2").findings[0]["ranges"] == [[50, 79], [900, 998]]
    periodic = compare(zeroed(expected, np.s_[:, 5::32]), expected, slice="10:,3:").findings[0]
    assert (periodic["periods"], periodic["remainders"]) == ([32], [[[5, 5]]])
    actual[60, 700] = np.nan
    assert compare(actual, expected, slice="55:,600:800").findings[0]["actual_nan_first"] == [60, 700]


@pytest.mark.parametrize("plant", [generator.box, generator.periodic, generator.shifted, generator.scaled])
def test_the_layout_in_memory_does_not_matter(plant):
    for seed in range(10):
        actual, expected, _ = plant(generator.Maker(seed))
        backwards = np.flip(np.flip(expected).copy())
        report = gpudiff.compare(np.asfortranarray(actual), backwards)
        assert report.findings == gpudiff.compare(actual, expected).findings != []


def test_an_index_overflow_is_pointed_out():
    rows = np.zeros((2**11 + 2, 1), np.uint8)
    rows[2**11 :] = 1
    # Broadcast, so that two billion elements take no memory.
    report = gpudiff.compare(np.broadcast_to(rows, (len(rows), 2**20)), 0)
    assert "from index 2^31 on" in report.findings[0]["text"]


def test_files_too_large_to_hold_are_read_again(tmp_path):
    expected = np.random.default_rng(0).integers(1, 2**30, (4100, 8200), np.int32)
    np.save(tmp_path / "expected.npy", expected)
    report = gpudiff.compare(zeroed(expected, np.s_[:, 8192:]), tmp_path / "expected.npy", map=True)
    assert kinds(report) == ["region", "constant"] and sum(report.map["mismatches"]) == 4100 * 8
    assert report.findings[0]["ranges"] == [[0, 4099], [8192, 8199]]
    assert kinds(gpudiff.compare(np.roll(expected, 1, 0), tmp_path / "expected.npy")) == ["shifted"]


@settings(max_examples=300)
@given(st.data())
def test_no_shape_or_value_upsets_the_findings(data):
    shape = data.draw(st.lists(st.sampled_from([1, 2, 3, 8, 33]), max_size=4))
    dtypes = st.sampled_from([*generator.ANY, np.bool_, np.uint64])
    pool = data.draw(st.lists(st.sampled_from([0, 1, 2, -1, 0.5, 1e-310, 1e308, np.inf, np.nan]), min_size=1))
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    with np.errstate(all="ignore"):
        actual, expected = (np.array(random.choice(pool, shape)).astype(data.draw(dtypes)) for _ in range(2))
    report = gpudiff.compare(
        actual, expected, map=True, **data.draw(st.sampled_from([{}, {"ulp": 1}, {"exact": True}]))
    )
    assert all(finding["explained"] <= report.mismatches for finding in report.findings)
    assert report.match or sum(report.map["mismatches"]) == report.mismatches


def test_each_field_of_a_struct_is_examined_by_itself():
    expected = np.zeros(1000, [("id", np.int32), ("mass", np.float64)])
    expected["id"], expected["mass"] = np.arange(1000), normal(1000)
    actual = expected.copy()
    actual["id"][900:] += 1
    actual["mass"] *= 2
    report = gpudiff.compare(actual, expected, map=True, truth=expected)
    named = [(finding["field"], finding["kind"]) for finding in report.findings]
    assert named == [("id", "region"), ("id", "offset"), ("mass", "scaled")]
    assert "map     .mass: " in str(report) and report.truth["closer"] == "expected"


def test_complex_values_whose_modulus_overflows(compare):
    huge = np.full(2, complex(1.5e308, -1.5e308))
    assert compare(huge, huge, exact=True).match
    assert compare(huge * (1 - 1e-8), huge).match
    assert compare(huge * (1 - 1e-6), huge).mismatches == 2
    assert compare(np.zeros_like(huge), huge).mismatches == 2
