"""A job that starts on the helper's answer, before the call into the program has returned."""

import re
from pathlib import Path

import pytest

from support import tools
from support.debugger import debug

PROGRAMS = Path(__file__).with_name("programs")
SPY = """
from gpudiff_gdb import engine, head_start
from gpudiff_gdb.program import helper
early, run = [], engine.run

def spy(request, serve=None, under_way=None):
    early.append(under_way is not None)
    return run(request, serve, under_way)

engine.run = spy
"""


@pytest.fixture
def watch(good, double):
    """Gives the transcript, which ends in the number of jobs that had a head start."""

    def watch(debugger, commands, spy="", on_gpu=False):
        Path("spy.py").write_text(SPY + spy)
        if on_gpu:
            program, env = tools.cuda_program(PROGRAMS / "moving.cu"), None
        else:
            program, env = tools.double_program(PROGRAMS / "device_steps.cpp"), double | {"DOUBLE_QUICK": "1"}
        start = ["source spy.py", f"gpu-watch checkpoint d_plain@1024 {good} --keep-going"]
        out = debug(debugger, program, [*start, *commands, "python print(sum(early))"], env=env)
        out.assert_unharmed()
        return out

    return watch


def assert_each_verdict_is_right(out):
    assert list(map(int, re.findall(r"mismatch at hit (\d+);", out.text))) == list(range(7, 141, 7))
    assert "140 hits, 120 matches, 20 mismatches" in out.text


def test_it_waits_for_queued_work_and_follows_the_pointer(watch, double_debugger):
    out = watch(double_debugger, ["run moving"])
    assert_each_verdict_is_right(out)
    assert int(out[-1]) > 0


@pytest.mark.gpu
@pytest.mark.alone
def test_it_waits_for_a_running_kernel(watch, any_debugger):
    out = watch(any_debugger, ["run"], on_gpu=True)
    assert_each_verdict_is_right(out)
    # cuda-gdb holds the kernel, and a wait for which it must be resumed is a long one.
    assert int(out[-1]) > 0 or any_debugger.endswith("cuda-gdb")


def test_a_job_for_other_places_does_not_count(watch, gdb):
    shift = """
def shift():
    for precedent in head_start._precedents.values():
        precedent.places[0]["address"] += 4
"""
    stop = "break checkpoint if step % 10 == 0"
    out = watch(gdb, [stop, "run moving", *["python shift()", "continue"] * 14], spy=shift)
    assert_each_verdict_is_right(out)


def test_a_job_that_writes_a_file_has_none(watch, gdb):
    save = "gpu-compare d_plain@1024 0 --save wrong.npz --force"
    commands = ["disable", "tbreak checkpoint", "run moving", *[save] * 20, "continue"]
    out = watch(gdb, commands)
    assert all("MISMATCH" in output for output in out.all(save)) and int(out[-1]) == 0


def test_an_interrupt_leaves_the_engine_nothing_of_the_programs(watch, gdb):
    interrupt = """
run_until = helper.run_until

def ctrl_c(milliseconds):
    raise KeyboardInterrupt

def interrupted(process, is_done, *more):
    helper.run_until = run_until
    run_until(process, ctrl_c, *more)
"""
    arrange, is_running = "python helper.run_until = interrupted", "python print(engine.is_running())"
    commands = ["tbreak checkpoint if step == 22", "run moving", arrange, "continue", is_running, "cont"]
    out = watch(gdb, commands, spy=interrupt)
    assert "could not check at hit 23" in out["continue"] and out[is_running] == "False\n"
    assert "140 hits, 119 matches, 20 mismatches (the first at hit 7), 1 error" in out["cont"]


def test_an_engine_that_has_died_is_replaced(watch, gdb):
    kill = "python engine._engine.child._process.kill(); engine._engine.child._process.wait()"
    assert_each_verdict_is_right(
        watch(gdb, ["tbreak checkpoint if step == 6", "run moving", kill, "continue"])
    )
