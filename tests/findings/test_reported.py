"""Models of public reports: each report says what it should, and nothing else."""

import os

import numpy as np
import pytest

from .reported import further_models, held_out_models, models, small  # noqa: F401
from .reported.case import CASES

SEEDS = range(int(os.environ.get("GPUDIFF_TEST_SEEDS", "1")))
TOO_FINE = "gelu_by_tanh_for_erf"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", [name for name in CASES if name != TOO_FINE])
def test_the_report_says_what_an_expert_would(compare, name, seed):
    case = CASES[name]
    actual, expected = case.make(np.random.default_rng(seed))
    report = compare(actual, expected, **case.options)
    assert not case.faults(report), str(report)
    assert len(str(report).splitlines()) <= 24
    if report.nature == "rounding":
        rtol, atol = (report.findings[0][key] for key in ("rtol", "atol"))
        assert compare(actual, expected, rtol=rtol, atol=atol).match
        assert not compare(actual, expected, rtol=rtol / 3, atol=atol / 3).match


def test_a_bug_as_small_as_tf32_noise_is_still_not_rounding(compare):
    assert compare(*CASES[TOO_FINE].make(np.random.default_rng(0))).nature in ("bug", "unclear")


def test_values_that_only_shrink_are_not_rounding(compare):
    report = compare(*CASES["truncated_to_bfloat16"].make(np.random.default_rng(2)), exact=True)
    assert report.nature == "unclear" and "toward zero" in report.reason


@pytest.mark.parametrize(("seed", "step"), [(5, 8), (25, 2)])
def test_the_last_of_the_noise_does_not_widen_the_bounds(compare, seed, step):
    rng = np.random.default_rng(seed)
    a, b = (rng.standard_normal(shape, np.float32) for shape in ((500, 1024), (1024, 500)))
    actual = sum(a[:, k : k + step] @ b[k : k + step] for k in range(0, 1024, step))
    actual[:, 480:] = 0
    assert compare(actual, (a.astype(float) @ b).astype(np.float32)).bounds == [[0, 499], [480, 499]]


def test_a_smooth_result_is_no_copy_of_itself(compare):
    report = compare(*CASES["carry_of_another_block"].make(np.random.default_rng(4)))
    assert report.nature == "bug" and "copied" not in [finding["kind"] for finding in report.findings]
