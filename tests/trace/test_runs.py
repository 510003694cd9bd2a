"""The command line, the text, the stored format, and programs that end badly."""

import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import tracing
from support.tracing import named

STEPS = "upload:a first:b:a second:c:b"
VERSION_1 = Path(__file__).with_name("trace-v1")


def test_the_text_names_the_launch_and_never_denies_a_race(scripted):
    text = tracing.run([scripted, "upload:a", "overflow:b:a", "subtract:c:b"]).stdout
    assert "Launch 2, call 1 of subtract, at scripted.cpp:" in text
    assert "arg:1 held +Inf, which arose in launch 1, call 1 of overflow" in text
    assert "No race seen in 2 launches" in tracing.run([scripted, *STEPS.split()]).stdout


@pytest.mark.parametrize(("flaw", "error"), [("crash", "killed by SIGKILL"), ("hang", "ended after 1 s")])
def test_a_crash_or_a_hang_gives_the_last_launches_and_what_was_found(trace, flaw, error):
    results = trace(f"{STEPS} third/{flaw}:d:c", "--nan", "--timeout", "1")
    assert results["status"] == "error" and error in results["errors"][0]
    last = [(it["kernel"], it["finished"]) for it in results["last_launches"]]
    assert last == [("first", True), ("second", True), ("third", False)]
    results = trace(f"{STEPS} root:e:c third/{flaw}:d:c", "--nan", "--timeout", "1")
    assert named(results) == [("nonfinite", 3, "root")]


def test_a_program_without_launches_is_not_passed(trace):
    assert "nothing was checked" in trace("upload:a")["errors"][0]


def test_children_and_ranks_are_searched_each(scripted):
    def ranks(flaw):
        return (
            f"RANK=0 {scripted} {STEPS} & RANK=1 {scripted} {STEPS} third{flaw}:d:c; wait; {scripted} {STEPS}"
        )

    results = tracing.trace(["sh", "-c", ranks("/bug")], "--good", ranks(""))
    assert (named(results), results["launches"]) == ([("diverged", 3, "third")], 7)
    assert results["findings"][0]["process"] == "rank-1-1"


def test_junit_has_a_case_for_each_search(trace, tmp_path):
    trace(f"{STEPS} root:d:c", "--junit", tmp_path / "out.xml", "--nan")
    (failure,) = ElementTree.parse(tmp_path / "out.xml").findall(".//testcase[@name='nonfinite']/failure")
    assert "call 1 of root" in failure.get("message")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--data", "--data goes with --record"),
        ("--good x --against y", "do not go together"),
        ("--from 5 --to 2", "--from is after --to"),
        ("--against /nonexistent", "there is no folder"),
        ("--race", "Did you mean --races?"),
    ],
)
def test_bad_options_are_refused(trace, options, message):
    assert message in trace(STEPS, *shlex.split(options))["error"]


def test_a_trace_is_replaced_only_when_asked(trace, tmp_path):
    trace(STEPS, "--record", tmp_path)
    assert "--force" in trace(STEPS, "--record", tmp_path)["error"]
    assert trace(STEPS, "--record", tmp_path, "--force")["launches"] == 2


def test_each_chunk_is_stored_once(trace, tmp_path):
    trace(STEPS, "--record", tmp_path / "once", "--data")
    trace(" ".join([STEPS] * 20), "--record", tmp_path / "often", "--data")
    once, often = ((tmp_path / it / "process-1.data").stat().st_size for it in ("once", "often"))
    assert 0 < once == often < 3 * 4096


def test_a_trace_of_version_1_is_still_read(trace):
    assert trace(STEPS, "--against", VERSION_1)["checked"] == {"diverged": 2}
    (finding,) = trace(STEPS.replace("second", "second/bug"), "--against", VERSION_1)["findings"]
    assert (finding["launch"]["number"], finding["report"]["mismatches"]) == (2, 1)


def test_a_trace_that_is_cut_or_damaged_is_read_up_to_there_or_refused(tmp_path):
    from gpudiff import Error
    from gpudiff.cli.trace.traces import Trace

    whole, path = (VERSION_1 / "process-1.trace").read_bytes(), tmp_path / "process-1.trace"
    finished = []
    for size in range(24, len(whole) + 1):
        path.write_bytes(whole[:size])
        finished.append(Trace(path).survey["finished"])
    assert finished == sorted(finished) and set(finished) == {0, 1, 2}
    refused = 0
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        try:
            Trace(path)
        except Error:
            refused += 1
    assert refused > 12


def test_a_newer_version_is_refused_by_name(trace, tmp_path):
    path = shutil.copytree(VERSION_1, tmp_path / "new") / "process-1.trace"
    path.write_bytes(path.read_bytes()[:8] + b"\2" + path.read_bytes()[9:])
    assert "a trace of version 2" in trace(STEPS, "--against", path.parent)["error"]
