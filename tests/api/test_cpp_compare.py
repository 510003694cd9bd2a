"""gpudiff::compare of the C++ header."""

import json
import re

import pytest

from support import lockstep, tools
from support.planted import assert_finds_planted


def cases_in(output):
    assert "FINISHED UNHARMED" in output
    return {name: json.loads(report) for name, report in re.findall(r"^CASE (.*)\t(.*)", output, re.M)}


@pytest.fixture(scope="module")
def output():
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", *lockstep.flags()]
    return tools.run(tools.host_program("compared.cpp", *flags))


@pytest.mark.parametrize("case", ["shaped", "containers", "pointer first", "pointer second", "doubles"])
def test_a_mismatch(output, case):
    assert_finds_planted(cases_in(output)[case])


@pytest.mark.parametrize("case", ["equal", "strided", "smart pointer", "loose"])
def test_a_match(output, case):
    report = cases_in(output)[case]
    assert (report["match"], report["warnings"]) == (True, [])


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("sizes", "1,?000"),
        ("null", "actual: .* cannot be read"),
        ("past the end", "its container"),
        ("bad rule", "rtol"),
        ("truth", "only for gpudiff::check"),
    ],
)
def test_what_cannot_be_compared_does_not_match(output, case, words):
    report = cases_in(output)[case]
    assert not report["match"] and re.search(words, report["error"]), report


def test_failures_and_warnings_are_printed_unless_quiet(output):
    heads = re.findall(r"^(?:MATCH|MISMATCH|gpudiff:).*", output, re.M)
    assert [head.split()[0] for head in heads] == ["MISMATCH", "MATCH", "gpudiff:"]
    assert "printed vs right" in heads[0] and "\n  warning: zeros would match too" in output


@pytest.mark.gpu
def test_on_a_device():
    cases = cases_in(tools.run(tools.cuda_program("compared.cu", *lockstep.flags())))
    for case in ("device", "host first", "pooled", "both"):
        assert_finds_planted(cases[case])
    for case in ("many", "many, pinned", "many after a reset"):
        assert_finds_planted(cases[case], 70_000_003)
        assert cases[case]["notes"] == []
    assert all(cases[case]["match"] for case in ("queued", "many, unaligned", "after a reset"))
    for case, words in [("too short", "its allocation"), ("freed", "freed"), ("fault", "ILLEGAL_ADDRESS")]:
        assert not cases[case]["match"] and words in cases[case]["error"], cases[case]
