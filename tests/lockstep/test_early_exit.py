"""A side that ends before the other's last check says so too."""

import signal
import sys

import pytest

from support import tools
from support.debugger import debug
from support.lockstep import AS_REFERENCE

PROGRAM_ENDS = "this side ends, but the reference goes on to check"


def checks(count, pause=0):
    return f"""
import gpudiff, numpy as np, time
for step in range(1, {count} + 1):
    time.sleep({pause} * (step > 1))
    a = np.arange(1024, dtype="float32") + step
    gpudiff.check(a=a, b=a[-4:])
"""


@pytest.fixture(params=["python", "c++"])
def reference(request, stage, program):
    if request.param == "python":
        return lambda count: stage.python(checks(count))
    return lambda count: stage.start(program, "steps", count, env=AS_REFERENCE)


def test_a_program_that_ends_early(stage, program, reference):
    other, ours = reference(3), stage.start(program, "steps", 2)
    assert len(ours.end()) == 2 and ours.output.count(f"{PROGRAM_ENDS} 3 at ") == 1
    other.expect("the program has ended after 2 checks")


def test_a_reference_that_ends_early(stage, program, reference):
    other, ours = reference(2), stage.start(program, "steps", 3)
    other.end()
    assert other.output.count("this side ends, but the program goes on to check 3") == 1
    assert "the reference has ended after 2 checks" in ours.end()[2]["error"]


def test_sides_that_end_together_say_nothing(stage, program, reference):
    for side in [reference(3), stage.start(program, "steps", 3)]:
        side.end()
        assert "this side ends" not in side.output and "another check" not in side.output


def test_a_slow_reference_is_waited_for(stage, program):
    stage.python(checks(3, pause=3))
    ours = stage.start(program, "steps", 2)
    ours.end()
    assert "whether the reference makes another check" in ours.output and PROGRAM_ENDS in ours.output


def test_a_reference_that_waits_for_the_program_does_not_hold_it_up(stage, program):
    start = f"import subprocess; child = subprocess.Popen([{str(program)!r}, 'steps', '2'])"
    both = stage.python(f"{start}\n{checks(2)}\nassert child.wait() == 0")
    assert len(both.end()) == 2 and "this side ends" not in both.output


def test_the_abort_setting(stage, program):
    stage.python(checks(3))
    ours = stage.start(program, "steps", 2, env={"GPUDIFF_ON_MISMATCH": "abort"})
    ours.end(-signal.SIGABRT)
    assert PROGRAM_ENDS in ours.output and "FINISHED UNHARMED" in ours.output


def test_a_short_run_can_be_allowed(stage, program, gdb):
    stage.python(checks(3))
    (result,) = stage.gpudiff_run(gdb, 0, "--", program, "steps", 2, env={"GPUDIFF_EARLY_EXIT": "allow"})[
        "watches"
    ]
    assert result["matches"] == 2


def test_checks_in_destructors_and_exit_handlers_count(stage, program):
    other = stage.python(f"import atexit\natexit.register(exec, {checks(2)!r}, {{}})\n{checks(2)}")
    spoils_freed_memory = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    ours = stage.start(program, "destructor", 2, 2, env=spoils_freed_memory)
    assert [line["match"] for line in ours.end()] == [True, False] * 2
    other.end()
    for side in (ours, other):
        assert "this side ends" not in side.output and side.output.count("MISMATCH  1 of") == 2


@pytest.mark.parametrize("scene", ["forking", "closing"])
def test_the_exit_harms_no_program(stage, program, scene):
    stage.python(checks(2) + "input()", typed=True)
    ours = stage.start(program, scene, 2)
    assert len(ours.end()) == 2 and "FINISHED UNHARMED" in ours.output


def test_a_reference_that_is_exiting_lends_no_freed_memory(stage, program, gdb):
    other = stage.start(program, "lending", 2, env=AS_REFERENCE)
    # A slow step makes the reference wait that much longer.
    stops = ["break show", "run", "shell sleep 3", "continue", "shell sleep 1", "gpu-compare 0 ref:local"]
    session = debug(gdb, program, stops, arguments=["steps", 2], env=stage.env)
    assert "has nothing named 'local'" in session["gpu-compare 0 ref:local"]
    other.end()


@pytest.mark.parametrize("setting", ["stop", "abort"])
def test_too_few_checks_fail_a_run(stage, program, gdb, setting):
    stage.python(checks(3))
    (result,) = stage.gpudiff_run(gdb, 1, "--", program, "steps", 2, env={"GPUDIFF_ON_MISMATCH": setting})[
        "watches"
    ]
    assert "2 matches, 0 mismatches; the reference goes on to check 3 at <string>:7" in result["text"]


@pytest.mark.parametrize("watched", ["v", "vw"])
@pytest.mark.parametrize("by_command", [False, True])
@pytest.mark.parametrize("count", [4, 5])
def test_too_few_hits_fail_a_run(stage, any_debugger, tmp_path, watched, by_command, count):
    script, line = tmp_path / "ref.py", tools.line_of("lockstep_watched.cpp", "WATCHED")
    script.write_text(
        f"import gpudiff\nfor step in range(1, {count} + 1): gpudiff.check(v=[-step] * 4, w=[-step] * 4)"
    )
    lines = [f"gpu-watch {line} v ref:{name} --name {name}" for name in watched]
    (tmp_path / "checks.gdb").write_text("\n".join([f"gpu-reference {script}"] * by_command + lines))
    other = None if by_command else stage.start(sys.executable, script)
    program = tools.host_program("lockstep_watched.cpp")
    results = stage.gpudiff_run(any_debugger, count - 4, "-x", tmp_path / "checks.gdb", "--", program)[
        "watches"
    ]
    remark = "; the reference goes on to check 5 at ref.py:2" * (count - 4)
    assert [it["text"].partition("4 hits, ")[2] for it in results] == [
        f"4 matches, 0 mismatches{remark}"
    ] * len(watched)
    if other:
        other.end(count - 4)
        assert ("the program has ended after 4 checks" in other.output) == (count == 5)


@pytest.mark.parametrize(
    ("pause", "settings", "arguments"),
    [(2, "", []), (0, "set detach-on-fork off\nset schedule-multiple on", ["fork"])],
    ids=["slow last step", "a child lives on"],
)
def test_a_script_is_waited_for_and_asked_in_time(stage, gdb, tmp_path, pause, settings, arguments):
    script, line = tmp_path / "ref.py", tools.line_of("lockstep_watched.cpp", "WATCHED")
    script.write_text(f"""
import gpudiff, time
for step in range(1, 6):
    time.sleep({pause} * (step == 5))
    gpudiff.check(v=[-step] * 4)
""")
    (tmp_path / "checks.gdb").write_text(f"{settings}\ngpu-reference {script}\ngpu-watch {line} v ref:v")
    program = tools.host_program("lockstep_watched.cpp")
    (result,) = stage.gpudiff_run(gdb, 1, "-x", tmp_path / "checks.gdb", "--", program, *arguments)["watches"]
    assert "the reference goes on to check 5" in result["text"]
