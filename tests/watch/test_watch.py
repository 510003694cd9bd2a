"""`gpu-watch` as a breakpoint, on host memory."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from support import tools
from support.debugger import Terminal, command_line, debug

PROGRAMS = Path(__file__).with_name("programs")
WATCH = "gpu-watch checkpoint values@n right@n"
ALL_STEPS = tools.line_of(PROGRAMS / "steps.cpp", "ALL STEPS")


def test_stops_at_the_fault_and_starts_afresh_in_the_next_run(any_debugger, steps):
    commands = [WATCH, "run 9 6 growing", "print step", "print $gpu_first", "info breakpoints", "continue"]
    out = debug(any_debugger, steps, [*commands, "run 4 0"])
    stop = out["run 9 6 growing"]
    assert "mismatch at hit 6; the last match was hit 5\nMISMATCH  1 of 14 differs" in stop
    assert stop.count("MATCH") == 1
    assert (out.value("print step"), out.value("print $gpu_first")) == ("6", "5")
    assert "checkpoint<float>" in out["info breakpoints"]
    assert "9 hits, 8 matches, 1 mismatch (the first at hit 6)" in out["continue"]
    assert "4 hits, 4 matches, 0 mismatches" in out["run 4 0"] and "MATCH" not in out["run 4 0"]
    out.assert_unharmed()


def test_condition_ignore_disable_and_delete(any_debugger, steps):
    commands = [
        *(WATCH, "condition 1 step % 2 == 0", "run 8 3"),
        *("ignore 1 2", "run 8 4", "ignore 1 2", "run 8 6", "print step"),
        *("condition 1", "disable 1", "continue", "enable 1", "run 8 2", "delete 1", "c", "gpu-watch"),
    ]
    out = debug(any_debugger, steps, commands)
    assert "4 hits, 4 matches, 0 mismatches" in out["run 8 3"]
    assert "4 hits, 2 matches, 0 mismatches, 2 skipped" in out["run 8 4"]
    assert "mismatch at hit 3; no earlier hit matched" in out["run 8 6"]
    assert out.value("print step") == "6"
    assert "3 hits, 0 matches, 1 mismatch" in out["continue"]
    assert "2 hits, 1 match, 1 mismatch" in out["c"]
    assert "No watches" in out["gpu-watch"]


def test_next_finish_and_calls_survive_its_hits(any_debugger, steps):
    call = "call checkpoint<float>(constant, constant, 4, 0)"
    commands = [
        *(WATCH, f"break {ALL_STEPS}", "run 5 0", "next", call, "gpu-watch"),
        *("break all_steps", "run", "c", "finish", "gpu-watch --json"),
    ]
    out = debug(any_debugger, steps, commands)
    assert "before_the_end();" in out["next"]
    assert "6 hits, 6 matches" in out["gpu-watch"]
    assert "main" in out["finish"]
    assert out.json("gpu-watch --json")["watches"][0]["matches"] == 5


def test_templates_threads_and_late_libraries(any_debugger, steps):
    library = tools.host_program(PROGRAMS / "late.cpp", "-shared", "-fPIC")
    late = f"run 5 4 library {library}"
    commands = [WATCH, "run 6 4 templates", "run 10 7 threads", "print values[5]", "continue"]
    out = debug(any_debugger, steps, [*commands, "gpu-watch inside_late values@4 0", late])
    assert "hit 4" in out["run 6 4 templates"] and "float64 (16,)" in out["run 6 4 templates"]
    assert out.value("print values[5]") == "12.5"
    assert "80 hits, 79 matches, 1 mismatch" in out["continue"]
    assert "gpu-watch 2 (values): mismatch at hit 4" in out[late]


def test_locations_with_spaces(any_debugger, steps):
    places = [
        "-function all_steps",
        "checkpoint<float>(float const*, float const*, int, int)",
        "* &before_the_end",
    ]
    watches = [f"gpu-watch '{place}' constant --finite" for place in places]
    assert debug(any_debugger, steps, [*watches, "run 1 0"])["run 1 0"].count("1 hit, 1 match") == 3


def test_every_keep_going_and_json(gdb, steps):
    out = debug(
        gdb,
        steps,
        [
            f"{WATCH} --every 3 --name third --json",
            "gpu-watch checkpoint values@n 0 --keep-going --save first.npz",
            *("run 9 4", "delete 2", "run 9 6", "kill"),
        ],
    )
    whole = out["run 9 4"]
    assert "exited normally" in whole and "9 hits, 0 matches, 9 mismatches" in whole
    assert (whole.count("MISMATCH"), whole.count("worst")) == (9, 1)
    assert np.load("first.npz")["actual"][0] == 1
    summary = out.json("run 9 4")
    assert (summary["name"], summary["matches"], summary["skipped"]) == ("third", 3, 6)
    stop = out.json("run 9 6")
    assert (stop["hit"], stop["last_match"], stop["reports"][0]["first"][0]["index"]) == (6, 3, [5])


def test_finite(gdb, steps):
    out = debug(
        gdb,
        steps,
        [
            *("gpu-watch checkpoint values@(4,n/4) --finite", "gpu-watch checkpoint particles --finite"),
            *("run 5 2", "run 5 4 nan", "print $gpu_mismatches", "print $gpu_first", "kill"),
        ],
    )
    assert out["run 5 2"].count("5 hits, 5 matches") == 2
    assert "hit 4" in out["run 5 4 nan"] and "2 NaN or Inf, the first at [0, 3]" in out["run 5 4 nan"]
    assert (out.value("print $gpu_mismatches"), out.value("print $gpu_first")) == ("2", "3")


def test_a_check_that_cannot_be_made_stops(gdb, steps):
    commands = [
        *("gpu-watch checkpoint valeus@n right --keep-going", "run 2 0", "print $gpu_mismatches", "c", "c"),
        *("delete", WATCH, "condition 2 *(int *) 0", "run 3 0", "delete"),
        *("gpu-watch nowhere values@n 0", f"{WATCH} --every 50", "run 4 0"),
    ]
    out = debug(gdb, steps, commands)
    assert "could not check at hit 1" in out["run 2 0"] and "cannot evaluate 'valeus'" in out["run 2 0"]
    assert out.value("print $gpu_mismatches") == "void"
    assert "0 matches, 0 mismatches, 2 errors" in out.all("c")[1]
    assert "cannot evaluate the condition" in out["run 3 0"] and "exited normally" not in out["run 3 0"]
    assert "at nowhere: never hit" in out["run 4 0"] and "4 skipped; nothing was checked" in out["run 4 0"]


def test_bad_commands_set_no_breakpoint(gdb, steps):
    Path("resumes.gdb").write_text("gpu-compare values@n right\ncontinue\n")
    Path("deletes.gdb").write_text("python\nn = 1\nend\ndelete 1 2\n")
    Path("broken.py").write_text("if\n")
    Path("kept.npz").touch()
    faults = {
        "gpu-watch checkpoint values@n": "an operand is missing",
        "gpu-watch checkpoint values@(n, 0": "closing ) is missing",
        "gpu-watch checkpoint values@(,) 0": "a number is missing",
        f"{WATCH} --finite": "the operands are LOCATION ACTUAL",
        f"{WATCH} --every 0": "1 or more",
        f"{WATCH} --save kept.npz": "--force",
        "gpu-watch checkpoint values@n --finite --record here": "different checks",
        "gpu-watch checkpoint values@n --record here --slice 0:4": "give it with run:DIR",
        "gpu-watch checkpoint run:here values@n": "can only be EXPECTED",
        "gpu-watch checkpoint values@n run:here": "no such folder",
        "gpu-watch checkpoint --script missing.gdb": "there is no file",
        "gpu-watch checkpoint --script resumes.gdb": "has `continue`",
        "gpu-watch checkpoint --script deletes.gdb": "has `delete`",
        "gpu-watch 'checkpoint if step > 2' values@n 0": "use `condition`",
        "gpu-watch checkpoint --script broken.py": "not valid Python",
    }
    out = debug(gdb, steps, [*faults, "info breakpoints"])
    for command, message in faults.items():
        assert message in out[command]
    assert "No breakpoints" in out["info breakpoints"]


SCRIPTS = {
    "check.gdb": "# Two\nif step > 1\n  gpu-compare values@n right\nend\nup\ngpu-compare constant constant\n",
    "check.py": "for pair in ('values@n right', 'constant constant'):\n"
    "    gdb.execute(f'gpu-compare {pair}')\n",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_scripts_with_crlf_and_a_bom(any_debugger, steps, name):
    Path(name).write_bytes(SCRIPTS[name].replace("\n", "\r\n").encode("utf-8-sig"))
    out = debug(
        any_debugger, steps, [f"gpu-watch checkpoint --script {name}", "run 6 4", "frame", "continue"]
    )
    assert f"({name}): mismatch at hit 4; the last match was hit 3" in out["run 6 4"]
    assert (out["run 6 4"].count("\nMISMATCH"), out["run 6 4"].count("\nMATCH")) == (1, 1)
    assert re.match("#0 +checkpoint", out["frame"])
    assert "6 hits, 5 matches, 1 mismatch" in out["continue"] and "MATCH" not in out["continue"]


def test_scripts_that_fail_or_compare_nothing_do_not_pass(gdb, steps):
    scripts = {
        "typo.gdb": ("echo\ngpu-compar3 a b\n", "typo.gdb:2: Undefined command"),
        "sources.gdb": ("gpu-compare values@n right\nsource refuses.py\n", "could not check at hit 1"),
        "refuses.py": ("raise gdb.GdbError('planted')\n", "planted"),
        "raises.py": ("\n1 / 0\n", "raises.py:2: ZeroDivisionError"),
        "hides.py": (
            "try:\n    gdb.execute('gpu-compare a')\nexcept gdb.error:\n    pass\n",
            "operand is missing",
        ),
        "quiet.py": ("gdb.execute('gpu-compare values@n 0', to_string=True)\n", "MISMATCH  16 of 16"),
        "empty.gdb": ("", "nothing was checked"),
    }
    commands = []
    for name, (text, _) in scripts.items():
        Path(name).write_text(text)
        commands += ["delete", f"gpu-watch checkpoint --script {name}", "run 2 0"]
    outputs = debug(gdb, steps, commands).all("run 2 0")
    for output, (_, message) in zip(outputs, scripts.values(), strict=True):
        assert message in output
    assert re.search("ERROR  .*planted", outputs[list(scripts).index("sources.gdb")])


def test_set_before_the_program_is_loaded_and_kept_across_cd(gdb, steps):
    np.save("constant.npy", np.float32([1, 2, 3, 4]))
    out = debug(gdb, steps, ["cd /", "run 3 0"], before=["gpu-watch checkpoint constant constant.npy"])
    assert "3 hits, 3 matches" in out["run 3 0"]


def test_on_a_terminal(gdb, steps):
    with Terminal(gdb, steps) as terminal:
        stop = terminal.run(WATCH, "condition 1 step > 1", "run 5 3")
        assert stop.index("mismatch at hit 2") < stop.index("Breakpoint 1")
        assert "stop only if step > 1" in terminal.run("info breakpoints")
        assert "4 hits, 3 matches, 1 mismatch" in terminal.run("continue")


def test_under_mi(gdb, steps):
    head, target = command_line(gdb, steps, ["5", "3"])
    with pytest.importorskip("pexpect").spawn(
        head[0], [*head[1:], "-i=mi", *target], encoding="utf-8", timeout=60, echo=False
    ) as mi:
        for command in (f"-interpreter-exec console {json.dumps(WATCH)}", "-break-condition 1 step > 1"):
            mi.sendline(command)
            assert mi.expect([r"\^done", r"\^error"]) == 0
        mi.sendline("-exec-run")
        mi.expect(r"\*stopped,(.*)\n")
        assert '~"gpu-watch 1 (values): mismatch at hit 2' in mi.before
        assert all(line[0] in "~=^*&(" for line in mi.before.splitlines()[1:] if line)
        assert re.match(r'reason="breakpoint-hit".*bkptno="1".*name="step",value="3"', mi.match[1])
        mi.sendline("-exec-continue")
        mi.expect(r'\*stopped,reason="exited-normally"')
        assert "4 hits, 3 matches, 1 mismatch" in mi.before


def test_device_memory_is_waited_for_at_each_hit(double_debugger, good, double):
    source = PROGRAMS / "device_steps.cpp"
    out = debug(
        double_debugger,
        tools.double_program(source),
        [
            *(f"gpu-watch checkpoint d_plain {good}", "gpu-watch checkpoint d_pool@1024 --record kept"),
            *("run 6", "print step", "bt", "condition 1 step != 7", "continue", "delete"),
            *("gpu-watch checkpoint d_pool run:kept", f"break {tools.line_of(source, 'ALL STEPS')}"),
            *("run", "next", "c"),
        ],
        env=double,
    )
    assert "mismatch at hit 6; the last match was hit 5\nMISMATCH  3 of 1,024" in out["run 6"]
    assert "IPC" in out["run 6"] and "hit Breakpoint 1, checkpoint" in out["run 6"]
    assert out.value("print step") == "6"
    assert "called from gdb" not in out["bt"]
    assert "7 hits, 6 matches, 1 mismatch" in out["continue"] and "8 hits, 8 recorded" in out["continue"]
    assert "done = true" in out["next"]
    assert "8 hits, 8 matches" in out["c"]
    out.assert_unharmed()


def test_device_memory_with_many_threads(double_debugger, double):
    program = tools.double_program(PROGRAMS / "device_steps.cpp")
    out = debug(
        double_debugger, program, ["gpu-watch checkpoint d_plain@1024 --finite", "run threads"], env=double
    )
    assert "48 hits, 48 matches" in out["run threads"]
    out.assert_unharmed()


def test_ctrl_c_ends_a_check_that_waits(gdb, steps):
    Path("stuck.py").write_text("import time\n\ndef stuck(a):\n    time.sleep(1000)\n")
    with Terminal(gdb, steps) as terminal:
        terminal.run("set gpu-compare timeout unlimited", "gpu-reference stuck.py")
        terminal.run("gpu-watch checkpoint values@n ref:stuck(right@n)")
        terminal.child.sendline("run 2 0")
        terminal.child.expect_exact("Ctrl-C stops")
        terminal.child.sendintr()
        assert "could not check at hit 1; no earlier hit matched\nERROR  interrupted" in terminal.wait()
        assert terminal.run("print step").endswith("= 1\n")


def test_hits_leave_nothing_behind(gdb, steps):
    held = (
        "python import gc, os; gc.collect(); print(len(gc.get_objects()), len(os.listdir('/proc/self/fd')))"
    )
    watches = [WATCH, "gpu-watch checkpoint values@n --record kept"]
    commands = ["break checkpoint if step == 50 || step == 450", "run 450 0", held, "continue", held, "kill"]
    early, late = (list(map(int, text.split())) for text in debug(gdb, steps, watches + commands).all(held))
    assert late[0] - early[0] < 100 and late[1] <= early[1]


def test_calls_into_the_program_do_not_grow_the_debugger(gdb, double):
    Path("heap.py").write_text("""
import ctypes, gc
class Heap(ctypes.Structure):
    _fields_ = [("before", ctypes.c_size_t * 7), ("in_use", ctypes.c_size_t), ("after", ctypes.c_size_t * 2)]
mallinfo2 = ctypes.CDLL(None).mallinfo2
mallinfo2.restype = Heap
""")
    held = "python gc.collect(); print(mallinfo2().in_use)"
    stops = ["gpu-watch checkpoint d_plain@1024 d_plain", "break checkpoint if step % 300 == 0"]
    commands = ["source heap.py", *stops, "run many", *[held, "continue"] * 3]
    out = debug(gdb, tools.double_program(PROGRAMS / "device_steps.cpp"), commands, env=double)
    _, early, late = map(int, out.all(held))
    assert "900 hits, 900 matches" in out.text and late - early < 50_000
