"""Each kind of write, on a GPU, leads to its thread and line."""

import pytest

from support import tools
from support.debugger import debug

from .rewriting import PROGRAMS
from .sessions import BUILDS, WHERE, assert_stopped_in_last_writer, blame, need_sanitizer

pytestmark = pytest.mark.gpu

SOURCE = PROGRAMS / "writes.cu"
ASK = "gpu-blame y[70] --json"
# The last writer of y[70]: its block, its thread, and the element's value in the end.
WRITERS = {
    "scalar": (1, 6, 140),
    "vector": (0, 17, 17.5),
    "predicated": (1, 35, 7),
    "atomic": (0, 33, 1.5),
    "generic": (1, 6, 3),
    "called": (1, 6, 4),
    "inlined": (1, 6, 5),
    "matrix": (0, 32, 6),
    "bulk": (1, 3, 8),
    "loop": (1, 6, 200),
    "variables": (1, 6, 1106),
    "hidden": (1, 6, 9),
}
# -G changes how these are compiled, or which frame the stop is in.
ALSO_IN_DEBUG = ("atomic", "called", "inlined", "matrix", "variables")


def line(marker):
    return tools.line_of(SOURCE, f"// {marker.upper()}")


@pytest.fixture(scope="module")
def optimised():
    return tools.program_with_ptx(SOURCE, *BUILDS["optimised"])


@pytest.mark.parametrize(
    ("name", "build"), [*((it, "optimised") for it in WRITERS), *((it, "debug") for it in ALSO_IN_DEBUG)]
)
def test_it_stops_in_the_writer_and_the_program_goes_on(cuda_debugger, name, build):
    session = blame(
        cuda_debugger, tools.program_with_ptx(SOURCE, *BUILDS[build]), name, ASK, WHERE, "frame", "continue"
    )
    report, (block, thread, value) = session.json(ASK), WRITERS[name]
    last = report["writers"][-1]
    assert (last["block"], last["thread"]) == ([block, 0, 0], [thread, 0, 0])
    assert (last["source"], last["value"]) == (line(name), value)
    assert last["operation"] == ("atomic" if name == "atomic" else "store")
    assert (report["writers"][0]["operation"], report["reproduced"], report["races"]) == ("fill", True, [])
    assert_stopped_in_last_writer(session, ASK)
    assert f"status 0\nresult {value:g}\n" in session["continue"]


def test_locals_and_next_under_g_and_the_store_is_yet_to_come(cuda_debugger):
    commands = [
        "break scalar",
        "gpu-blame y[70]",
        "info locals",
        "print y[70]",
        "next",
        "p y[70]",
        "info break",
    ]
    session = blame(cuda_debugger, tools.program_with_ptx(SOURCE, "-G"), "scalar", *commands)
    assert "Stopped in that thread, before the store." in session["gpu-blame y[70]"]
    assert "doubled = 140" in session["info locals"] and "i = 70" in session["info locals"]
    assert (session.value("print y[70]"), session.value("p y[70]")) == ("0", "140")
    assert "AFTER_SCALAR" in session["next"]


def test_two_storing_threads_are_a_race_and_either_can_be_chosen(cuda_debugger, optimised):
    stop = "gpu-blame --stop 2 --json"
    session = blame(cuda_debugger, optimised, "race", "gpu-blame y[70] --list", stop, WHERE)
    assert "Likely a race: two threads of launch 1 (race)" in session["gpu-blame y[70] --list"]
    writers = session.json(stop)["writers"]
    assert sorted(it["value"] for it in writers[1:]) == [5, 100]
    assert f"thread ({writers[1]['thread'][0]},0,0)" in session[WHERE]


def test_a_million_writers_are_summed_up(cuda_debugger, optimised):
    report = blame(cuda_debugger, optimised, "many_atomics", ASK + " --list").json(-1)
    writers = report["writers"][1:]
    assert len(writers) < 10 and len(writers) + sum(it["omitted_before"] for it in writers) == 1 << 20
    assert ({it["source"] for it in writers}, report["races"]) == ({line("many")}, [])


def test_plain_gdb_lists_without_stopping(gdb, optimised):
    session = blame(gdb, optimised, "scalar", ASK, "frame", "continue")
    assert (session.json(ASK)["writers"][-1]["thread"], session.json(ASK)["stopped"]) == ([6, 0, 0], None)
    assert line("finished") in session["frame"] and "result 140" in session["continue"]


def test_arch_native_has_no_ptx_but_lineinfo_keeps_a_copy(cuda_debugger):
    program = tools.cuda_program(SOURCE, *BUILDS["optimised"])
    session = blame(cuda_debugger, program, "inlined", ASK, WHERE, "frame")
    assert session.json(ASK)["writers"][-1]["source"] == line("inlined")
    assert_stopped_in_last_writer(session, ASK)


def test_ptx_that_cannot_be_rewritten_falls_back_to_the_sanitizer(cuda_debugger, optimised):
    need_sanitizer()
    session = blame(cuda_debugger, optimised, "indirect", "gpu-blame y[70]")
    assert f"block (1,0,0) thread (6,0,0)  {line('indirect')}" in session[-1]
    assert "calls a function through a pointer" in session[-1] and "Stopped before launch 1." in session[-1]


def test_from_a_stop_inside_a_later_kernel(cuda_debugger):
    commands = ["break variables", "run", "continue", "gpu-blame y[70] --json", WHERE, "frame"]
    session = debug(cuda_debugger, tools.program_with_ptx(SOURCE, "-G"), commands, arguments=["variables"])
    report = session.json(ASK)
    assert ([it["value"] for it in report["writers"]], report["reproduced"]) == ([0, 3, 1106], None)
    assert_stopped_in_last_writer(session, ASK)


@pytest.mark.parametrize("flags", ["-O3", "-G", "-rdc=true -lineinfo"])
def test_other_builds_give_the_thread(cuda_debugger, flags):
    build = tools.cuda_program if flags == "-G" else tools.program_with_ptx
    session = blame(cuda_debugger, build(SOURCE, *flags.split()), "called", ASK, WHERE, "frame", "continue")
    last = session.json(ASK)["writers"][-1]
    assert (last["thread"], last["source"]) == ([6, 0, 0], None if flags == "-O3" else line("called"))
    assert "block (1,0,0), thread (6,0,0)" in session[WHERE] and "result 4" in session["continue"]
