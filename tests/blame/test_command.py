"""`gpu-blame` on the driver double, where a launch is known only by its effect on the value."""

import re

import numpy as np
import pytest

from support import tools, tracing
from support.debugger import AT_STOP, Terminal, debug, running

from .rewriting import PROGRAMS

SOURCE = PROGRAMS / "steps.cpp"
WITHOUT_SANITIZER = "python import gpudiff_gdb.blame.toolkit as it; it.sanitizer_library = lambda: None"
LIST = "gpu-blame d_y[10] --list --json"


def line(marker):
    return tools.line_of(SOURCE, f"// {marker}")


@pytest.fixture(scope="module")
def program():
    return tools.double_program(SOURCE, f"-I{tools.PROGRAMS}")


@pytest.fixture
def at_stop(gdb, program, double):
    def run(*commands, arguments=(), debugger=gdb, before=()):
        steps = [WITHOUT_SANITIZER, *before, *AT_STOP, *commands]
        return debug(debugger, program, steps, arguments=arguments, env=double)

    return run


def outline(report):
    return [
        (it["operation"], it["launch"] and it["launch"]["number"], it["value"]) for it in report["writers"]
    ]


def test_each_launch_copy_and_fill_up_to_the_stop_is_listed(at_stop, double_debugger):
    session = at_stop(LIST, "frame", "gpu-blame d_y@(rows,columns) --at 1,2 --list", debugger=double_debugger)
    report = session.json(LIST)
    assert outline(report) == [("fill", None, 0), (None, 1, 2.5), ("copy", None, 7), (None, 3, -3)]
    assert report["writers"][3]["launch"] == {
        "number": 3,
        "kernel": "set_one",
        "call": 3,
        "grid": [4, 1, 1],
        "block": [32, 1, 1],
        "source": line("LAST"),
    }
    assert [it["source"] for it in report["writers"]] == [line("FILL"), None, line("COPY"), None]
    assert (report["reproduced"], report["stopped"], report["writers"][3]["thread"]) == (True, None, None)
    assert line("STOP") in session["frame"]
    assert session[-1].startswith("d_y[1, 2] was written by\n")
    assert re.search(r"4 +launch 3 +set_one +thread unknown +-3\n", session[-1])
    assert "pip install 'gpudiff[blame]'" in session[-1]


def test_the_sanitizer_api_is_told_before_the_program_has_a_context(at_stop):
    library = tools.double_program(PROGRAMS / "sanitizer_double.cpp", "-shared", "-fPIC")
    session = at_stop(WITHOUT_SANITIZER.replace("None", repr(str(library))), LIST)
    assert re.findall(r"^subscribed .*", session.text, re.M) == ["subscribed without a context"]


def test_breakpoints_are_kept_and_passed_and_the_program_goes_on(at_stop):
    steps = ["break on_the_way", "gpu-break set_one --call 2", "break main", "disable $bpnum"]
    session = at_stop(*steps, LIST, "info breakpoints", "continue", "continue")
    assert re.findall(r"^\d.* keep ([yn])", session["info breakpoints"], re.M) == ["y", "y", "y", "n"]
    assert len(session.json(LIST)["writers"]) == 4
    session.assert_unharmed()


def test_with_no_operand_it_takes_the_first_suspect_at_the_stop_of_the_comparison(at_stop):
    compare = "gpu-compare d_y@(rows,columns) 0 --show 0"
    session = at_stop("gpu-blame", compare, "continue", "continue", "gpu-blame --json", "frame")
    assert "no comparison or trace has found" in session["gpu-blame"]
    assert session[compare].endswith("Next: gpu-blame finds the thread and line that wrote d_y[1, 2].\n")
    report = session.json("gpu-blame --json")
    assert (report["element"], report["reproduced"], outline(report)[-1]) == (
        "d_y[1, 2]",
        True,
        (None, 3, -3),
    )
    assert line("STOP") in session["frame"]


def test_the_suspect_of_a_share_has_the_index_of_its_own_buffer(at_stop, tmp_path):
    np.save(tmp_path / "whole.npy", np.zeros((12, 8), np.float32))
    session = at_stop(f"gpu-compare d_y {tmp_path}/whole.npy --ref-slice 4:8", "gpu-blame --json")
    assert "[5, 2]" in session[-2] and "that wrote d_y[1, 2]." in session[-2]
    assert outline(session.json(-1))[-1] == (None, 3, -3)


def test_after_a_trace_it_takes_that_suspect(gdb, double):
    scripted = tools.double_program(tracing.PROGRAMS / "scripted.cpp", f"-I{tools.PROGRAMS}")
    commands = [f"gpu-trace --good '{scripted} upload:a first:b:a second:c:b'", "gpu-blame --json"]
    steps = ["upload:a", "first:b:a", "second/bug:c:b"]
    session = debug(
        gdb, scripted, [WITHOUT_SANITIZER, *commands], arguments=steps, env=double | {"DOUBLE_QUICK": "1"}
    )
    assert "Next: gpu-blame finds the thread and line that wrote arg:0[77]." in session[-2]
    report = session.json(-1)
    assert (report["writers"][-1]["launch"]["kernel"], report["reproduced"]) == ("second", True)


def test_a_match_leaves_no_suspect_and_host_memory_no_hint(at_stop):
    session = at_stop(
        "gpu-compare d_y@32 0", "gpu-compare d_y@8 0", "gpu-blame", "gpu-compare h_y 0", "gpu-blame"
    )
    assert "the last comparison found no wrong element" in session[-3]
    assert "gpu-blame" not in session[-2]
    assert "h_y[1, 2] is in host memory" in session[-1] and "watch" in session[-1]


def test_a_write_through_a_pointer_that_is_no_argument_is_found(at_stop):
    report = at_stop("gpu-blame d_y[11] --json").json(-1)
    assert outline(report) == [("fill", None, 0), (None, 4, 9)]


def test_a_store_that_cannot_be_seen_is_never_denied(at_stop):
    session = at_stop("gpu-blame d_y[13]", "gpu-blame d_untouched[0] --json")
    assert "may have stored the same value" in session[-2] and "never written" not in session[-2]
    assert session.json(-1)["writers"] is None


def test_a_field_of_a_struct(at_stop):
    commands = ["gpu-blame d_particles[2].mass --json", "gpu-blame d_particles@4 --at -2,1 --json"]
    session = at_stop(*commands)
    assert [session.json(it)["element"] for it in commands] == ["d_particles[2].mass"] * 2
    assert [outline(session.json(it))[-1] for it in commands] == [(None, 5, 1.5)] * 2


def test_a_long_history_is_cut_to_its_end(at_stop):
    report = at_stop("gpu-blame d_y[12] --json", arguments=["long"]).json(-1)
    assert outline(report)[-1] == (None, 5005, 5000)
    assert len(report["writers"]) + report["earlier_operations"] == 5001 > 10 * len(report["writers"])


def test_at_a_stop_on_a_launch(gdb, program, double):
    start = [WITHOUT_SANITIZER, "gpu-break --launch 3 --before", "gpu-break --launch 3", "run"]
    ask = "gpu-blame arg:0@32 --at 10 --json"
    session = debug(gdb, program, [*start, ask, ask + " --list", "continue", ask + " "], env=double)
    assert [outline(session.json(at))[-1][2] for at in (-4, -3, -1)] == [7, 7, -3]


@pytest.mark.parametrize(
    ("mode", "message"),
    [
        ("changes", "did not give the same value: it is -1, and it was -3"),
        ("resized", "the new run is not like the first"),
        ("ends", "the new run ended before it came to your stop"),
    ],
)
def test_a_run_that_differs_is_said_to(at_stop, tmp_path, mode, message):
    session = at_stop("gpu-blame d_y[10]", "info breakpoints", arguments=[mode, tmp_path / "marker"])
    assert message in session[-2]
    assert " keep y " in session[-1]


def test_a_run_without_the_debugger_gets_the_environment_of_run(gdb, program, double):
    show = "python from gpudiff_gdb.program import rerun; import json; "
    show += "print(json.dumps(rerun.how_to_start().environment))"
    inherited = {"SEVERAL_LINES": "() { first\ninner=1\n}", "DROPPED": "a\nb"}
    commands = ["set environment ADDED=a=b", "unset environment DROPPED", show]
    environment = debug(gdb, program, commands, env=double | inherited).json(show)
    assert (environment["SEVERAL_LINES"], environment["ADDED"]) == (inherited["SEVERAL_LINES"], "a=b")
    assert not environment.keys() & {"inner", "DROPPED"}


def test_a_run_without_the_debugger_starts_the_program_by_its_link(any_debugger, program, tmp_path):
    link = tmp_path / "a venv" / "python"
    link.parent.mkdir()
    link.symlink_to(program)
    show = "python from gpudiff_gdb.program import rerun; print(rerun.how_to_start().command[-1])"
    assert f"'{link}'" in debug(any_debugger, link, [show])[show]


def test_cuda_gdb_stops_ahead_of_the_chosen_writer(at_stop, double_debugger):
    commands = ["gpu-blame d_y[10]", "gpu-print arg:0@32 --slice 10:11 --json", "gpu-blame --stop 3"]
    session = at_stop(*commands, "gpu-blame --stop 5", "delete", "continue", debugger=double_debugger)
    if not double_debugger.endswith("cuda-gdb"):
        assert "Stopped" not in session[commands[0]] and "only cuda-gdb can stop" in session[commands[2]]
        return
    assert "Stopped before launch 3." in session[commands[0]] and line("LAST") in session[commands[0]]
    assert session.json(commands[1])["corners"][0]["value"] == 7
    assert re.search(rf"Stopped before that copy\.\n#.*{line('COPY')}", session[commands[2]], re.S)
    assert "there is no writer 5, as the list has 4" in session["gpu-blame --stop 5"]
    session.assert_unharmed()


def test_bad_questions_leave_the_stop_as_it_is(at_stop):
    refusals = {
        "gpu-blame d_y@(4,8)": "Say which element, as in --at 0,0",
        "gpu-blame d_y@(4,8) --at 3": "--at takes 2 numbers, not 1",
        "gpu-blame d_y@(4,8) --at [4, 0]": "has no element [4, 0]",
        "gpu-blame d_y[32]": "allocation",
        "gpu-blame --at 3": "--at needs an operand",
        "gpu-blame 5": "is not in the program",
        "gpu-blame h_y[1][2]": "is in host memory",
        "gpu-blame d_y[1] --list --stop 1": "cannot go with --stop",
        "gpu-blame d_y[1] --stop 0": "--stop takes a writer's number",
        "gpu-blame d_y[i * n + j]": "cannot evaluate",
    }
    pid = "python print(gdb.selected_inferior().pid)"
    session = at_stop(pid, *refusals, pid)
    for command, message in refusals.items():
        assert message in session[command], command
    assert len(set(session.all(pid))) == 1


def test_it_asks_before_it_discards_the_stop(gdb, program, double):
    with Terminal(gdb, program, env=double) as terminal:
        terminal.run(WITHOUT_SANITIZER, *AT_STOP, "set confirm on")
        before = terminal.run("info inferiors")
        for answer, outcome in (("n", "was not restarted"), ("y", "was written by")):
            assert terminal.run("info inferiors") == before
            terminal.child.sendline("gpu-blame d_y[10]")
            terminal.child.expect(r"(?s)runs the program again.*\(y or n\)")
            assert outcome in terminal.run(answer) + terminal.child.before


def test_after_attach_and_in_a_core_dump_it_says_what_to_do(gdb, tmp_path):
    with running("sh", "-c", "echo ready; read line") as process:
        commands = [f"attach {process.pid}", "gpu-blame x", f"gcore {tmp_path}/core", "detach"]
        session = debug(gdb, None, [*commands, f"core {tmp_path}/core", "gpu-blame y"])
    assert "after `attach`" in session["gpu-blame x"] and "Start it with `run`" in session["gpu-blame x"]
    assert "a core dump cannot be run again" in session["gpu-blame y"]
