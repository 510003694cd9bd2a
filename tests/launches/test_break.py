"""`gpu-break`, its operands, `gpu-launches` and `gpu-buffers`, on the driver double."""

import sys
from pathlib import Path

from support import tools
from support.debugger import debug

SOURCE = Path(__file__).with_name("programs") / "steps.cpp"


def line(marker):
    return tools.line_of(SOURCE, f"// {marker}")


def test_it_stops_after_each_launch_in_the_users_frame(on_double, double_debugger):
    Path("ref.py").write_text("def times(x, factor): return x * factor\n")
    in_place = "gpu-compare arg:0@arg:2 ref:times(before:0@arg:2, arg:1) --json"
    session = on_double(
        "kinds",
        "gpu-reference ref.py",
        "gpu-break scale",
        "run",
        "print factor",
        in_place,
        "gpu-compare before:0 ramp.npy --json",
        "gpu-compare arg:0@(arg:2/64, 64) ramp.npy --json",
        "continue",
        "continue",
        debugger=double_debugger,
    )
    assert f"gpu-break 1, after launch 2: call 1, from {line('SCALE')}\n" in session["run"]
    assert "demo::scale<<<4, 32>>>(0x" in session["run"] and ", 2, 1024)" in session["run"]
    assert session.value("print factor") == "2"
    assert session.json(in_place)["match"] and session.json(5)["match"]
    assert (session.json(6)["mismatches"], session.json(6)["shape"]) == (1023, [16, 64])
    assert "after launch 4: call 2" in session[7]
    session.assert_unharmed()


def test_calls_launches_and_globs_choose(on_double):
    session = on_double(
        "kinds",
        "gpu-break --launch 1 --before",
        "run",
        "gpu-compare arg:0@arg:2 0 --json",
        "gpu-compare before:0@arg:2 0 --json",
        "gpu-break demo::scale --call 2",
        "gpu-break '*rows'",
        "continue",
        "continue",
        "gpu-break --launch 2",
        "gpu-break",
        "continue",
    )
    assert "before launch 1:" in session["run"] and session.json(2)["match"] and session.json(3)["match"]
    assert "gpu-break 3, after launch 3" in session[6] and "gpu-break 2, after launch 4" in session[7]
    assert "already at launch 4" in session[8]
    assert "gpu-break 2: after call 2 of demo::scale\n" in session[9]
    session.assert_unharmed()


def test_it_is_a_breakpoint(on_double):
    steps = ["ignore 1 2", "run", "disable 1", "gpu-break copy --call 9", "continue", "enable 1", "continue"]
    session = on_double("loop", "gpu-break copy", *steps, "delete", "continue")
    assert "launch 3:" in session["run"] and "launch 9:" in session[5] and "launch 10:" in session[7]
    session.assert_unharmed()


def test_an_init_file_sets_it_for_every_run(gdb, steps, double):
    Path("init.gdb").write_text("gpu-break packed\n")
    session = debug(gdb, steps, ["run", "run"], arguments=["kinds"], before=["source init.gdb"], env=double)
    assert ["gpu-break 1, after launch 5" in text for text in session.all("run")] == [True, True]


def test_it_shows_the_python_line(gdb, double):
    script = SOURCE.with_name("from_python.py")
    session = debug(
        gdb, sys.executable, ["gpu-break idle", "run", "continue"], arguments=[script], env=double
    )
    place = tools.line_of(script, "# LAUNCH")
    assert f"from {place}\n" in session["run"] and f"{place}\tassert driver.cuLaunchKernel" in session["run"]
    session.assert_unharmed()


def test_structs_and_untyped_parameters(on_double):
    session = on_double(
        "kinds",
        "gpu-break packed",
        "gpu-break untyped",
        "run",
        "gpu-print arg:0",
        "gpu-compare arg:0+16@arg:0+0 ramp.npy --json",
        "gpu-compare before:0+16 ramp.npy --json",
        "gpu-print arg:0+400",
        "continue",
        "gpu-print arg:0@arg:2",
        "gpu-compare arg:0@arg:2 arg:1",
        "gpu-print arg:0@arg:2 --dtype float32 --slice 5:6",
        "gpu-print arg:9",
        "gpu-print arg:data",
        "gpu-print arg:2@4",
        "gpu-print arg:0@arg:0",
        "gpu-compare (float) arg:1 4 --json",
    )
    assert "arg:0+8, arg:0+16" in session[3]
    assert session.json(4)["match"] and session.json(5)["mismatches"] == 1023
    assert "not a pointer" in session[6]
    assert "(float *) arg:0" in session[8] and "(float32) arg:1" in session[9] and "max 20" in session[10]
    assert "untyped has 3 parameters" in session[11] and "arg:2  1024" in session[11]
    assert "Use their numbers" in session[12]
    assert "arg:2 is not a pointer" in session[13] and "cannot be an extent" in session[14]
    assert session.json(15)["match"]


def test_the_last_launches_and_the_buffers(on_double):
    session = on_double(
        "kinds",
        "break stop_here",
        "run",
        "gpu-launches 5 --json",
        "gpu-launches",
        "gpu-buffers --json",
        "gpu-buffers",
    )
    launches = session.json(2)["launches"]
    assert [it["number"] for it in launches] == [2, 3, 4, 5, 6]
    first = {"number": 2, "kernel": "demo::scale", "call": 1, "grid": [4, 1, 1], "block": [32, 1, 1]}
    assert launches[0].items() >= (first | {"source": line("SCALE")}).items()
    assert [it["value"] for it in launches[0]["arguments"][1:]] == [2, 1024]
    assert session[3].count("launch ") == 6
    buffers = session.json(4)["buffers"]
    assert {(it["last_kernel"], it["last_launch"]) for it in buffers} == {("packed", 5), ("untyped", 6)}
    assert all(it["source"].startswith("on_double.hpp:") for it in buffers)
    assert "packed" in session[5] and max(map(len, session[5].splitlines())) <= 80


def test_a_graph_is_followed_through_its_updates(on_double):
    stop = ["gpu-launches 1 --json", "gpu-compare before:0 ramp.npy --json", "continue"]
    session = on_double("graphs", "gpu-break scale", "run", *stop * 3)
    launches = [session.json(2 + 3 * index)["launches"][0] for index in range(3)]
    assert [(it["number"], it["in_graph"], it["arguments"][1]["value"]) for it in launches] == [
        (1, True, 2),
        (3, True, 5),
        (5, True, 7),
    ]
    assert all(session.json(3 + 3 * index)["match"] for index in range(3))
    assert "0 graphs ran whole" in session.text
    session.assert_unharmed()


def test_a_graph_runs_whole_and_is_numbered_alike_with_nothing_armed(on_double):
    session = on_double("graphs", "break stop_here", "run", "gpu-launches --json", "continue")
    assert [it["kernel"] for it in session.json(2)["launches"]] == ["demo::scale", "scale_rows"] * 3 + [
        "scale_rows"
    ]
    assert "4 graphs ran whole" in session.text


def test_after_detach_graphs_run_whole_again(on_double):
    session = on_double("graphs", "gpu-break --launch 1", "run", "detach")
    assert "graphs ran whole" in session.text and "0 graphs ran whole" not in session.text
    session.assert_unharmed()


def test_a_graph_that_must_run_whole_is_pointed_out(on_double):
    session = on_double("obstacle", "gpu-break scale", "run")
    assert "gpu-break 1 missed scale: a graph was run whole, since it allocates or frees" in session["run"]
    session.assert_unharmed()


def test_bad_input(on_double):
    refused = {
        "gpu-launches": "not running",
        "gpu-print arg:0": "gpu-break KERNEL",
        "gpu-print arg:-1": "arg:N",
        "gpu-launches 0": "1 or more",
        "gpu-break scale --call 0": "1 or more",
        "gpu-break --call 2": "name a kernel",
        "gpu-break 12": "--launch 12",
        "gpu-break scale --launch 2": "--call N",
        "gpu-break scale(float*)": "without template arguments",
        "gpu-break steps.cpp:12": "name or a glob",
        "gpu-break scale --inside": "only cuda-gdb",
        "gpu-break scale --before --inside": "different stops",
    }
    unmet = ["gpu-break scael", "gpu-break scale --call 3", "gpu-break --launch 1,000", "break stop_here"]
    session = on_double("kinds", *refused, *unmet, "run", "gpu-print arg:1", "continue")
    assert not {typed for typed, message in refused.items() if message not in session[typed]}
    assert "not at a launch" in session["gpu-print arg:1"]
    assert "no kernel matches scael. The nearest that ran: demo::scale" in session["continue"]
    assert "scale had 2 calls" in session["continue"] and "made 6 launches" in session["continue"]


def test_no_room_for_before_is_an_error(on_double):
    session = on_double("full", "gpu-break scale --call 1", "run", "gpu-print before:0@4", "continue")
    assert "no room to keep before:0" in session[2]
    session.assert_unharmed()


def test_an_old_driver_says_so_and_the_rest_works(on_double, gdb):
    source, include = tools.PROGRAMS / "driver_double", tools.cuda_include()
    flags = ["-shared", "-fPIC", f"-I{include}", "-Wl,-soname,libcuda.so.1,-Bsymbolic", "-DDOUBLE_OLD_DRIVER"]
    old = tools._build("libcuda.so.1", source, tools.CXX, *flags).parent
    commands = ["gpu-break scale", "break stop_here", "run", "gpu-launches", "up"]
    session = on_double(
        "loop",
        *commands,
        "gpu-compare program.target ramp.npy --json",
        "continue",
        env={"LD_LIBRARY_PATH": str(old)},
    )
    assert "too old" in session["run"] and "too old" in session["gpu-launches"]
    assert session.json(5)["match"]
    session.assert_unharmed()
