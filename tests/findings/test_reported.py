"""Models of public reports: each report says what it should, and nothing else."""

import os

import numpy as np
import pytest

from .reported import further_models, models, small  # noqa: F401
from .reported.case import CASES

SEEDS = range(int(os.environ.get("GPUDIFF_TEST_SEEDS", "1")))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", CASES)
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
