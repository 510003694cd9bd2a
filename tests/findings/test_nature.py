"""Bug, rounding or unclear; the suspects; and the rules for low precision."""

import numpy as np
import pytest

import gpudiff

from . import generator
from .reported.kernels import bf16, exact_attention, exact_matmul, f16, f32, fp8, fused_attention, normal, qkv


def product(dtype, kept=1024):
    """What a kernel gives that sums `kept` of the terms, and the exact product."""
    rng = np.random.default_rng(0)
    a, b = normal(rng, (192, 1024), f32), normal(rng, (1024, 160), f32)
    if dtype == "TF32":
        return generator.to_tf32(a)[:, :kept] @ generator.to_tf32(b)[:kept], exact_matmul(a, b)
    return (a.astype(dtype).astype(f32)[:, :kept] @ b.astype(dtype).astype(f32)[:kept]).astype(
        dtype
    ), exact_matmul(a, b)


def test_a_match_has_no_nature(compare):
    report = compare(np.ones(8), np.ones(8))
    assert (report.nature, report.error, report.suspects, report.bounds, report.warnings) == (
        None,
        None,
        [],
        None,
        [],
    )


@pytest.mark.parametrize("dtype", [bf16, f16, "TF32"])
def test_a_product_is_rounding_unless_a_term_is_lost(compare, dtype):
    actual, exact = product(dtype)
    report = compare(actual, exact.astype(f32))
    assert (report.nature, report.suspects, report.bounds) == ("rounding", [], None)
    assert "ulp" not in str(report)
    for kept in (1023, 1016, 960):
        assert compare(product(dtype, kept)[0], exact.astype(f32)).nature == "bug"


def test_float8_inputs_are_not_told_from_a_lost_term(compare):
    rng = np.random.default_rng(0)
    a, b = normal(rng, (192, 1024), f32), normal(rng, (1024, 160), f32)
    report = compare(a.astype(fp8).astype(f32) @ b.astype(fp8).astype(f32), a @ b)
    assert report.nature == "unclear" and "float8" in report.reason


@pytest.mark.parametrize("dtype", [bf16, f16])
def test_attention_is_rounding_unless_a_key_is_lost(compare, dtype):
    q, k, v = qkv(np.random.default_rng(0), (2,), 128, 512, 64, dtype)
    expected = exact_attention(q, k, v).astype(dtype)
    assert compare(fused_attention(q, k, v)[0], expected).nature == "rounding"
    assert compare(fused_attention(q, k[:, :-1], v[:, :-1])[0], expected).nature == "bug"


def test_the_error_is_that_of_the_finite_elements(compare):
    actual, exact = product(bf16)
    actual, expected = actual.astype(f32), exact.astype(f32)
    actual[5, 5] = np.nan
    a, e = (side[np.isfinite(actual)].astype(float) for side in (actual, expected))
    norm = np.linalg.norm
    wanted = {"relative_l2": norm(a - e) / norm(e), "cosine": a @ e / norm(a) / norm(e)}
    report = compare(actual, expected)
    assert report.error == pytest.approx(wanted, rel=1e-5)
    assert (report.nature, [it["index"] for it in report.suspects]) == ("bug", [[5, 5]])


def test_the_suspects_are_listed_and_first_keeps_its_meaning(compare):
    actual, exact = product(bf16)
    actual[100:103, 40:44] += bf16(30)
    report = compare(actual, exact.astype(bf16), slice="50:")
    assert report.first[0]["index"][0] == 50 and report.mismatches > 100
    assert (report.suspect_count, report.bounds) == (12, [[100, 102], [40, 43]])
    assert report.suspects[0]["index"] == [100, 40]
    assert "[100, 40] " in str(report) and "[50, " not in str(report)


def test_the_gravest_field_of_a_struct_gives_the_nature():
    expected = np.zeros(4000, [("x", f32), ("id", np.int32)])
    expected["x"], expected["id"] = 100 * normal(np.random.default_rng(0), 4000, f32), np.arange(4000)
    actual = expected.copy()
    actual["x"] = generator.to_tf32(expected["x"])
    assert gpudiff.compare(actual, expected, ignore_rounding=True).match
    actual["id"][7] = -1
    report = gpudiff.compare(actual, expected, ignore_rounding=True)
    assert (report.match, report.nature, report.bounds) == (False, "bug", [[7, 7], [1, 1]])


def test_without_findings_the_nature_is_unclear():
    report = gpudiff.compare(np.zeros(8), np.ones(8), findings=False)
    assert (report.nature, report.reason, report.suspects) == ("unclear", None, report.first)


def test_ignore_rounding_passes_only_rounding(compare):
    actual, exact = product(bf16)
    expected = exact.astype(bf16)
    report = compare(actual, expected, ignore_rounding=True, findings=False)
    assert (report.match, report.mismatches, report.nature, report.first) == (True, 0, None, [])
    assert report.forgiven["mismatches"] == compare(actual, expected).mismatches > 0
    assert "passed  by --ignore-rounding" in str(report)
    for wrong in (np.nan, 500):
        actual[3, 4] = wrong
        assert not compare(actual, expected, ignore_rounding=True).match


def test_truth_factor_holds_actual_to_the_error_of_expected(compare):
    actual, truth = product(bf16)
    expected = truth.astype(bf16)
    ratio = np.abs(actual.astype(float) - truth).max() / np.abs(expected.astype(float) - truth).max()
    assert (
        compare(actual, expected, truth=truth, truth_factor=1.01 * ratio)
        .forgiven["option"]
        .startswith("--truth-factor")
    )
    assert not compare(actual, expected, truth=truth, truth_factor=0.99 * ratio).match
    actual[0, 0] = np.inf
    assert not compare(actual, expected, truth=truth, truth_factor=1e6).match


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth_factor": 2}, "needs --truth"),
        ({"truth_factor": 0, "truth": 1}, "above 0"),
        ({"explain": True}, "ref:FUNC"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(options, message):
    with pytest.raises(gpudiff.Error, match=message):
        gpudiff.compare(np.ones(4), np.ones(4), **options)


def test_a_match_that_zeros_would_pass_carries_a_warning(compare):
    gradient = normal(np.random.default_rng(0), 5000, f32, 1e-7)
    for actual, expected in (
        (np.zeros(131_072, f32), np.full(131_072, 1 / 131_072, f32)),
        (-gradient, gradient),
    ):
        report = compare(actual, expected)
        (warning,) = report.warnings
        assert report.match and warning.startswith("zeros would match too")
        atol = float(warning.split()[-1].rstrip("."))
        assert not compare(actual, expected, atol=atol).match
        assert not compare(expected, expected, atol=atol).warnings


def test_no_warning_where_zeros_would_fail_or_are_expected(compare):
    values = np.full(5000, 1e-7, f32)
    values[4321] = 1
    assert not compare(values, values).warnings
    assert not compare(0 * values, 0 * values).warnings
