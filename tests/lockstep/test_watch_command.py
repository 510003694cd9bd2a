"""`gpu-watch` against gpudiff.check, with no edit to the program."""

import sys

import pytest

from support import tools
from support.debugger import debug

SCRIPT = """
import gpudiff, numpy as np
for step in (1, 2, 3, 4):
    print(gpudiff.check(u=np.full(4, step), v=np.full(4, -step)).to_json(), flush=True)
"""


def test_two_watches_stop_at_the_faulty_step_and_stay_in_step(stage, any_debugger):
    other = stage.start(sys.executable, "-c", SCRIPT)
    line = tools.line_of("lockstep_watched.cpp", "WATCHED")
    watches = [f"gpu-watch {line} {name} ref:{name}" for name in "uv"]
    commands = [*watches, "run", "print step", "continue"]
    session = debug(any_debugger, tools.host_program("lockstep_watched.cpp"), commands, env=stage.env)
    assert "MISMATCH  1 of 4" in session["run"] and session.value("print step") == "3"
    session.assert_unharmed()
    lines = other.end()
    assert [line["match"] for line in lines] == [True, True, False, True]
    assert lines[2]["arrays"]["u"]["first"] == [{"index": [2], "actual": 99, "expected": 3}]


def _watch(stage, gdb, script, commands):
    """Gives the debugger's transcript and the reference's verdicts."""
    other = stage.start(sys.executable, "-c", script)
    line = tools.line_of("lockstep_watched.cpp", "WATCHED")
    commands = [command.replace("LINE", line) for command in commands]
    session = debug(gdb, tools.host_program("lockstep_watched.cpp"), commands, env=stage.env)
    session.assert_unharmed()
    return session, other.end()


@pytest.mark.parametrize("by_script", [False, True])
@pytest.mark.parametrize(
    ("option", "command", "compared"), [("--every 3", "echo", [3]), ("", "ignore 1 2", [3, 4])]
)
def test_a_skipped_hit_takes_its_check(stage, gdb, tmp_path, by_script, option, command, compared):
    (tmp_path / "checks.gdb").write_text("# Not ref:other.\ngpu-compare u ref:u\n")
    check = f"--script {tmp_path}/checks.gdb" if by_script else "u ref:u"
    commands = [f"gpu-watch LINE {check} {option}", command, "run", "continue"]
    session, lines = _watch(stage, gdb, SCRIPT, commands)
    assert "MISMATCH  1 of 4" in session["run"] and "check 3 at <string>:4" in session["run"]
    assert [line["match"] for line in lines] == [True, True, False, True]
    assert [line["check"] for line in lines if line["arrays"]["u"] != {"skipped": True}] == compared


def test_a_hit_that_cannot_be_checked_takes_its_check(stage, gdb):
    commands = ["gpu-watch LINE &u[0]@(4/(step!=2)) ref:u", "run", "continue", "continue"]
    session, lines = _watch(stage, gdb, SCRIPT, commands)
    assert "could not check at hit 2" in session["run"] and "MISMATCH  1 of 4" in session[2]
    assert [line["match"] for line in lines] == [True, False, False, True]
    assert "Division by zero" in lines[1]["arrays"]["u"]["error"]


@pytest.mark.parametrize("checks_a_step", [1, 2])
def test_a_script_reads_a_check_as_often_as_it_likes(stage, gdb, tmp_path, checks_a_step):
    (tmp_path / "checks.gdb").write_text(
        "gpu-print ref:u\ngpu-compare u ref:u\ngpu-compare 5 ref:w\ngpu-compare u ref:u --slice :2\n"
        "gpu-compare v ref:v\n"
    )
    apart = "np.full(4, step)).to_json()); print(gpudiff.check(v="
    script = SCRIPT.replace("np.full(4, step), v=", apart) if checks_a_step == 2 else SCRIPT
    script = script.replace("for step", "gpudiff.publish(w=np.full(4, 5))\nfor step")
    commands = [f"gpu-watch LINE --script {tmp_path}/checks.gdb", "run", "continue"]
    session, lines = _watch(stage, gdb, script, commands)
    assert "mismatch at hit 3" in session["run"] and "3 matches, 1 mismatch" in session["continue"]
    assert len(lines) == 4 * checks_a_step
    assert [line["check"] for line in lines if not line["match"]] == [2 * checks_a_step + 1]
