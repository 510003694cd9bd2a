"""Seeded cases of every kind: what is planted is named, and nothing else is."""

import pytest

from . import generator

SEEDS = range(100)


def has(report, wanted):
    return any(wanted.items() <= finding.items() for finding in report.findings)


def account(seed, case, report):
    return f"seed {seed}, {case.actual.dtype} {case.actual.shape}, {case.finding}: {report.findings}"


@pytest.mark.parametrize("plant", generator.PLANTED)
def test_a_planted_bug_is_named_with_its_parameters(compare, plant):
    missed = []
    for seed in SEEDS:
        case = plant(generator.Maker(seed))
        report = compare(case.actual, case.expected)
        if not has(report, case.finding):
            missed.append(account(seed, case, report))
        others = {finding["kind"] for finding in report.findings} - {case.finding["kind"]}
        # Whatever stands out from noise is looked at again.
        assert not others or plant is generator.outliers, account(seed, case, report)
    print(f"named {len(SEEDS) - len(missed)} of {len(SEEDS)}", *missed, sep="\n")
    assert len(missed) <= 0.05 * len(SEEDS)


def test_scattered_garbage_has_no_finding(compare):
    false = []
    for seed in range(1000):
        case = generator.garbage(generator.Maker(seed))
        report = compare(case.actual, case.expected)
        if report.findings:
            false.append(account(seed, case, report))
    assert not false, "\n".join(false)


@pytest.mark.parametrize("plant", generator.NEAR_MISSES)
def test_a_near_miss_is_not_named(compare, plant):
    for seed in SEEDS:
        case = plant(generator.Maker(seed))
        report = compare(case.actual, case.expected)
        assert not report.match and not has(report, case.finding), account(seed, case, report)
