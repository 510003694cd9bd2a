"""Many hits on device memory that moves, and is still being written at each stop."""

import re
from pathlib import Path

import pytest

from support import tools
from support.debugger import debug

PROGRAMS = Path(__file__).with_name("programs")
IMPORTS = "from gpudiff_gdb import engine\nfrom gpudiff_gdb.program import helper\n"


@pytest.fixture
def watch(good, double):
    def watch(debugger, commands, script="", on_gpu=False):
        Path("script.py").write_text(IMPORTS + script)
        if on_gpu:
            program, env = tools.cuda_program(PROGRAMS / "moving.cu"), None
        else:
            program, env = tools.double_program(PROGRAMS / "device_steps.cpp"), double | {"DOUBLE_QUICK": "1"}
        start = ["source script.py", f"gpu-watch checkpoint d_plain@1024 {good} --keep-going"]
        out = debug(debugger, program, [*start, *commands], env=env)
        out.assert_unharmed()
        return out

    return watch


def assert_each_verdict_is_right(out):
    assert list(map(int, re.findall(r"mismatch at hit (\d+);", out.text))) == list(range(7, 141, 7))
    assert "140 hits, 120 matches, 20 mismatches" in out.text


def test_it_waits_for_queued_work_and_follows_the_pointer(watch, double_debugger):
    out = watch(double_debugger, ["run moving"])
    assert_each_verdict_is_right(out)


@pytest.mark.gpu
@pytest.mark.alone
def test_it_waits_for_a_running_kernel(watch, any_debugger):
    out = watch(any_debugger, ["run"], on_gpu=True)
    assert_each_verdict_is_right(out)


def test_an_interrupt_costs_only_its_own_hit(watch, gdb):
    interrupt = """
run_until = helper.run_until

def ctrl_c(milliseconds):
    raise KeyboardInterrupt

def interrupted(process, is_done, *more):
    helper.run_until = run_until
    run_until(process, ctrl_c, *more)
"""
    arrange = "python helper.run_until = interrupted"
    commands = ["tbreak checkpoint if step == 22", "run moving", arrange, "continue", "cont"]
    out = watch(gdb, commands, script=interrupt)
    assert "could not check at hit 23" in out["continue"]
    assert "140 hits, 119 matches, 20 mismatches (the first at hit 7), 1 error" in out["cont"]


def test_an_engine_that_has_died_is_replaced(watch, gdb):
    kill = "python engine._engine.child._process.kill(); engine._engine.child._process.wait()"
    assert_each_verdict_is_right(
        watch(gdb, ["tbreak checkpoint if step == 6", "run moving", kill, "continue"])
    )
