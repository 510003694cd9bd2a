"""gpudiff::check against gpudiff.check and against itself, on the host."""

import os
import signal

import numpy as np
import pytest

import gpudiff
from support import tools
from support.debugger import debug
from support.lockstep import AS_REFERENCE


def steps(count, shift=0):
    return f"""
for step in range(1, {count} + 1):
    a = np.arange(1024, dtype="float32") + step + {shift}
    verdict = gpudiff.check(b=a[-4:], a=a)
    print(verdict.to_json())
"""


def matches(lines):
    return [line["match"] for line in lines]


@pytest.mark.parametrize("reference", ["python", "c++"])
def test_both_report_a_mismatch_and_stay_in_step(stage, program, reference):
    other = (
        stage.python(steps(4))
        if reference == "python"
        else stage.start(program, "steps", 4, env=AS_REFERENCE)
    )
    ours = stage.start(program, "steps", 4, 2)
    lines = ours.end()
    assert lines == other.end()
    assert matches(lines) == [True, False, True, True]
    assert lines[1]["arrays"]["a"]["first"] == [{"index": [500], "actual": 507, "expected": 502}]
    for side in (ours, other):
        assert side.output.count("MISMATCH  1 of 1,024") == 1
        assert "gpudiff: check 2 failed at lockstep.cpp:" in side.output


def test_whichever_starts_first_waits_with_a_notice(stage, program):
    first = [
        stage.start(program, "steps", 1),
        stage.python(steps(1), env={"GPUDIFF_REFERENCE": "python-first"}),
    ]
    first[0].expect("check 1 is waiting for the reference to start")
    first[1].expect("check 1 is waiting for the program to start")
    second = [
        stage.python(steps(1)),
        stage.start(program, "steps", 1, env={"GPUDIFF_REFERENCE": "python-first"}),
    ]
    assert [matches(side.end()) for side in first + second] == [[True]] * 4


def test_the_rules_for_low_precision(stage, program):
    other = stage.python("""
truth = np.sin(np.arange(1024.0))
a = truth.astype("float16").astype("float32")
for arrays in ({}, {}, {"a_truth": truth}, {}):
    print(gpudiff.check(a=a, **arrays).to_json())
""")
    ours = stage.start(program, "low_precision")
    lines = ours.end()
    assert matches(lines) == matches(other.end()) == [False, True, True, False]
    assert lines[0]["arrays"]["a"]["nature"] == "rounding"
    assert "truth_factor needs a_truth" in ours.output


def test_pointers_containers_and_strides(stage, program):
    other = stage.python("""
plain = np.arange(1, 7, dtype="int16")
verdict = gpudiff.check(
    plain=plain.reshape(3, 2), shaped=plain.reshape(2, 3), transposed=plain.reshape(2, 3).T,
    colours=np.uint8([1, 0]), complex=np.array([1 + 2j]), owned=np.zeros(2, "uint64"), flag=[True],
    points=np.float32([[1, 2], [3, 4]]), empty=np.zeros(0))
assert verdict and verdict.reports["transposed"].shape == [3, 2], verdict
""")
    assert matches(stage.start(program, "forms").end()) == [True]
    other.end()


def test_disagreements_and_bad_arrays_are_reported_on_both_sides(stage, program):
    other = stage.python("""
a = np.arange(1024, dtype="float32")
print(gpudiff.check(a=a, theirs=a).to_json())
for value in [a, a.astype("float64"), a, a, a, a, a, a.astype("float64")]:
    print(gpudiff.check(a=value).to_json())
""")
    ours = stage.start(program, "disagreements")
    lines = ours.end()
    assert lines == other.end()
    assert matches(lines) == [False] * 8 + [True]
    for side in (ours, other):
        shown = [line for line in side.output.splitlines() if line.startswith("NOT COMPARED")]
        reasons = [
            "ours: only the program names it",
            "theirs: only the reference names it",
            "a has 1,023 elements",
            "the program has float32, the reference float64",
            "past the end of its container",
            "cannot be read",
            "negative",
            "unknown dtype 'float31'",
            "names it twice",
        ]
        assert all(reason in line for reason, line in zip(reasons, shown, strict=True)), side.output


@pytest.mark.parametrize(("scene", "status"), [("steps", 0), ("killed", -signal.SIGKILL)])
def test_python_is_told_that_the_program_has_ended(stage, program, scene, status):
    other = stage.python(steps(3))
    stage.start(program, scene, 2).end(status)
    assert matches(other.end(1)) == [True, True]
    assert "PeerLost: the program has ended after 2 checks" in other.output


@pytest.mark.parametrize("role", ["actual", "reference"])
def test_cxx_is_told_once_that_the_other_has_died(stage, program, role):
    roles = [{}, AS_REFERENCE] if role == "actual" else [AS_REFERENCE, {}]
    ours = stage.start(program, "steps", 4, env=roles[0])
    stage.start(program, "killed", 2, env=roles[1])
    lines = ours.end()
    assert matches(lines) == [True, True, False, False]
    assert "has ended after 2 checks" in lines[3]["error"]
    assert ours.output.count("could not be made") == 1


def test_a_reference_that_goes_on_to_serve_makes_no_more_checks(stage, program):
    stage.python(steps(1) + "gpudiff.serve()")
    assert "made its last check" in stage.start(program, "steps", 2).end()[1]["error"]


def test_a_reference_starts_over_with_a_new_program(stage, program):
    other = stage.python(f"""
try:
    exec({steps(2)!r})
except gpudiff.Error:
    print("told")
{steps(2)}""")
    stage.start(program, "steps", 1).end()
    assert matches(stage.start(program, "steps", 2).end()) == [True, True]
    assert [line["check"] for line in other.end()] == [1, 1, 2] and "told" in other.output


def test_abort_setting(stage, program):
    setting = {"GPUDIFF_ON_MISMATCH": "abort"}
    other = stage.python(steps(3), env=setting)
    ours = stage.start("sh", "-c", 'ulimit -c 0; exec "$0" steps 3 2', program, env=setting)
    assert matches(ours.end(-signal.SIGABRT)) == matches(other.end(1)) == [True]
    assert "MISMATCH" in ours.output and "AssertionError: check 2 failed" in other.output


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("GPUDIFF_TIMEOUT", "0.1", "did not come to check 1 within 0.1 s"),
        ("GPUDIFF_TIMEOUT", "soon", "Give a number of seconds"),
        ("GPUDIFF_ON_MISMATCH", "explode", "Use one of: stop, continue, abort"),
        ("GPUDIFF_EARLY_EXIT", "yes", "Use one of: report, allow"),
        ("GPUDIFF_REFERENCE", "two words", "cannot name a socket"),
    ],
)
def test_time_limit_and_bad_settings(stage, program, name, value, message):
    other = stage.python(steps(1), env={name: value})
    other.end(1)
    assert message in other.output
    assert message in stage.start(program, "steps", 1, env={name: value}).end()[0]["error"]


def test_ctrl_c_ends_the_wait_and_the_check_can_be_made_again(stage, program):
    other = stage.python(f"""
import signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
try:
    gpudiff.check(a=[0])
except KeyboardInterrupt:
    print("interrupted")
{steps(1)}""")
    other.expect("interrupted")
    assert matches(stage.start(program, "steps", 1).end()) == matches(other.end()) == [True]


def test_bad_python_arguments():
    with pytest.raises(gpudiff.Error, match="needs arrays by name"):
        gpudiff.check()
    with pytest.raises(gpudiff.Error, match="cannot check words"):
        gpudiff.check(words=["a"])


@pytest.mark.parametrize(
    "variable", ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID", "RANK"]
)
def test_each_rank_meets_its_own_partner(stage, program, variable):
    ranks = [{"SLURM_PROCID": "7", variable: str(rank)} for rank in (0, 1)]
    others = [stage.python(steps(1, shift), env=env) for shift, env in enumerate(ranks)]
    ours = [stage.start(program, "steps", 1, env=env) for env in ranks]
    assert [matches(side.end()) for side in others + ours] == [[True], [False]] * 2


def test_pdb_stops_in_the_caller_and_is_waited_for(stage, program, monkeypatch):
    other = stage.python(steps(3), typed=True, env={"PYTHONBREAKPOINT": ""})
    ours = stage.start(program, "steps", 3, 2)
    ours.expect("check 3 is waiting for the reference (process")
    assert "already in lockstep" in stage.start(program, "steps", 1).end()[0]["error"]
    monkeypatch.setenv("GPUDIFF_REFERENCE", stage.env["GPUDIFF_REFERENCE"])
    assert gpudiff.compare(np.arange(1024.0) + 2, "ref:a")
    other.type("p 'step', step", "continue")
    other.end()
    assert "('step', 2)" in other.output
    assert matches(ours.end()) == [True, False, True]


def test_a_breakpoint_hook_is_called(stage, program):
    other = stage.python("import sys\nsys.breakpointhook = lambda: print('hooked at', step)" + steps(3))
    stage.start(program, "steps", 3, 2).end()
    other.end()
    assert other.output.count("hooked") == 1 and "hooked at 2" in other.output


@pytest.mark.parametrize("role", ["actual", "reference"])
def test_sigtrap_leaves_the_user_in_the_calling_frame(stage, program, any_debugger, role):
    other = stage.python(steps(3)) if role == "actual" else stage.start(program, "steps", 3)
    commands = ["run", "frame", "print step", "continue"]
    env = stage.env | {"GPUDIFF_ROLE": role}
    session = debug(any_debugger, program, commands, arguments=["steps", 3, 2], env=env)
    assert session["run"].index("MISMATCH") < session["run"].index("SIGTRAP")
    assert "steps (count=3" in session["frame"] and session.value("print step") == "2"
    session.assert_unharmed()
    assert matches(other.end()) == [True, False, True]


def test_a_stopped_program_is_waited_for_past_the_time_limit(stage, program, gdb):
    commands = ["-ex", "run", "-ex", "shell head -n 1", "-ex", "continue"]
    ours = stage.start(gdb, "-nx", "-batch", *commands, "--args", program, "steps", 2, 1, typed=True)
    ours.expect("waiting for the reference")
    other = stage.python(steps(2), env={"GPUDIFF_TIMEOUT": "1.5"})
    other.expect("which is stopped in a debugger")
    ours.type("")
    assert matches(other.end()) == [False, True]


def test_cxx_publishes_live_memory(stage, program, monkeypatch):
    ours = stage.start(program, "publishing")
    ours.expect("serving")
    assert "cannot publish null" in ours.output
    monkeypatch.setenv("GPUDIFF_REFERENCE", stage.env["GPUDIFF_REFERENCE"])
    report = gpudiff.compare(np.arange(1024.0), "ref:grid")
    assert report.first == [{"index": [1, 1], "actual": 33, "expected": -1}]
    with pytest.raises(gpudiff.Error, match="nothing named 'gone'"):
        gpudiff.compare(0, "ref:gone")


def test_the_library_shows_only_its_c_interface():
    listed = tools.run("nm", "-D", "--defined-only", os.path.join(gpudiff.library_dir(), "libgpudiff.so"))
    names = {line.split()[-1] for line in listed.splitlines()}
    first = ("check", "compare", "publish", "serve", "trap", "withdraw")
    assert names == {"gpudiff_check_v2", *(f"gpudiff_{name}_v1" for name in first)}
