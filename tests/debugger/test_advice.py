"""An operand that cannot be evaluated gets advice that fits its cause."""

import re
import sys

import pytest

from support import tools
from support.debugger import AT_STOP, debug

ADVICE = {
    "values@count": "count is a macro.*-g3",
    "values@PIPE_BUF": "If PIPE_BUF is a macro",
    "values@gone": "gone: it is optimised out.*-O0",
    "values@(gone+1)": "optimized out.*-O0",
    "earlier": "not in scope here, or was optimised away",
    "untpyed@4": "Did you mean untyped",
    "ref:f(untyped@4)": r"needs an element type. Cast it, as in \(float \*\) untyped",
}


@pytest.fixture(scope="module")
def session(gdb, tmp_path_factory):
    script = tmp_path_factory.mktemp("advice") / "reference.py"
    script.write_text("def f(x):\n    return x\n")
    commands = [f"gpu-reference {script}", *(f"gpu-print {operand}" for operand in ADVICE)]
    return debug(gdb, tools.host_program("missing_names.cpp", "-O2"), [*AT_STOP, *commands])


@pytest.mark.parametrize("operand", ADVICE)
def test_in_a_program_built_with_g(session, operand):
    output = session[f"gpu-print {operand}"]
    assert re.search(ADVICE[operand], output), output
    assert "build it with -g" not in output and "--dtype" not in output


def test_a_member_that_is_named_like_a_file(gdb, tmp_path):
    member = ["gpu-compare state.pt 7", "gpu-compare state.pt@1 7", "gpu-compare (state.pt) 7"]
    rest = ["gpu-print other.pt", "shell touch state.pt", "gpu-print state.pt"]
    program = tools.host_program("missing_names.cpp", "-O2")
    session = debug(gdb, program, [*AT_STOP, f"cd {tmp_path}", *member, *rest])
    assert all(session[command].startswith("MATCH") for command in member)
    assert f"{tmp_path}/other.pt" in session[rest[0]] and f"{tmp_path}/state.pt" in session[rest[2]]


def test_a_python_variable(gdb):
    code = "import os, signal; my_weights = [1]; os.kill(os.getpid(), signal.SIGTRAP)"
    session = debug(gdb, sys.executable, ["run", "gpu-print my_weights"], arguments=["-c", code])
    assert "cannot see Python's variables" in session["gpu-print my_weights"]


def test_a_frame_without_debug_information(gdb):
    program = tools.host_program("missing_names.cpp", "-g0")
    session = debug(gdb, program, [*AT_STOP, "gpu-print untyped@4"])
    assert "build it with -g" in session["gpu-print untyped@4"]
