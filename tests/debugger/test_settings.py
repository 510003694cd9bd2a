"""The user's gdb settings change no result, and are as the user left them afterwards."""

import re

import pytest

from support import tools
from support.debugger import AT_STOP, debug

NUMBERS = {"radix": "16", "backtrace limit": "0x10", "max-value-size": "0x10"}
PRINTING = {
    "print address": "off",
    "print demangle": "off",
    "print elements": "1",
    "print object": "on",
    "print pretty": "on",
    "print symbol-filename": "on",
    "disassembly-flavor": "intel",
    "multiple-symbols": "cancel",
    "check range": "on",
    "verbose": "on",
    "width": "20",
    "trace-commands": "on",
}
SETTINGS = {
    "numbers": NUMBERS,
    "octal": {"radix": "8"},
    "printing": PRINTING,
    "ada": {**NUMBERS, "language": "ada"},
    "fortran": {"language": "fortran"},
    "rust": {"language": "rust"},
    "pascal": {"language": "pascal"},
}


def under(settings, debugger, program, start, commands, **options):
    """The session, once it has shown that the commands left the settings alone."""
    shown = [f"show {name}" for name in settings]
    changes = [f"set {name} {value}" for name, value in settings.items()]
    session = debug(debugger, program, [*start, *changes, *shown, *commands, *shown], **options)
    for command in shown:
        before, after = (re.sub(r"(?im)^(\+|warning).*\n", "", text) for text in session.all(command))
        assert before == after
    return session


def outcomes(session, commands):
    """Without what differs from run to run."""
    varying = ("time", "timing", "milliseconds", "seconds", "elapsed_ms")
    return [{key: value for key, value in session.json(it).items() if key not in varying} for it in commands]


def assert_same_results(debugger, program, start, commands, settings, once, **options):
    key = (debugger, program, *commands)
    plain = once(key, lambda: outcomes(debug(debugger, program, [*start, *commands], **options), commands))
    assert outcomes(under(settings, debugger, program, start, commands, **options), commands) == plain
    return plain


@pytest.mark.parametrize("name", SETTINGS)
def test_host_memory(gdb, good, once, name):
    commands = [
        f"gpu-compare heap {good} --json",
        "gpu-compare (p+10)@(n/2-10) &matrix[0][10]@502 --json",
        "gpu-compare (FloatPointer) untyped@(rows,32) matrix --json",
        "gpu-compare particles other_particles --json",
        "gpu-print &stack[16]@12 --json",
    ]
    plain = assert_same_results(gdb, tools.host_program("host.cpp"), AT_STOP, commands, SETTINGS[name], once)
    assert [result.get("match") for result in plain] == [False, True, True, False, None]


@pytest.mark.parametrize("name", ["numbers", "printing", "ada"])
def test_device_memory(double_debugger, double, good, once, name):
    commands = [f"gpu-compare {operand} {good} --json" for operand in ("d_plain", "d_pool")]
    program = tools.double_program("routes.cpp")
    plain = assert_same_results(double_debugger, program, AT_STOP, commands, SETTINGS[name], once, env=double)
    assert [result["routes"]["actual"] for result in plain] == ["ipc", "staged"]


@pytest.mark.parametrize("name", SETTINGS)
def test_a_placeholder_is_still_recognised(gdb, name):
    program = tools.cuda_program("placeholder.cu", architecture="sm_80")
    commands = ["gpu-compare (&table[2])@1 0", "gpu-compare ordinary@count 0"]
    session = under(SETTINGS[name], gdb, program, ["break main", "run"], commands)
    assert "is a __device__ or __constant__ variable" in session[commands[0]]
    assert "would read zeros" in session[commands[1]]


def test_a_watch_reads_its_operands_in_decimal(gdb):
    commands = ["set radix 16", "gpu-watch stop_here (global+10)@12 (&matrix[0][0]+0xa)@0xc", "run"]
    session = debug(gdb, tools.host_program("host.cpp"), [*commands, "print 10"])
    assert "hit 2" in session["run"] and "1 of 12" in session["run"] and "[0]" in session["run"]
    assert session.value("print 10").startswith("0x10\n")


def test_a_count_of_hits_survives_a_call_in_another_radix(gdb, double):
    commands = ["break exit", "enable count 12 2", "set radix 16", "gpu-print d_pool@4", "info breakpoints"]
    session = debug(gdb, tools.double_program("routes.cpp"), [*AT_STOP, *commands], env=double)
    assert re.search(r"disable \D*12 hits", session["info breakpoints"])


def test_the_language_that_the_user_set_serves_where_the_frames_fails(gdb):
    command = "gpu-compare global(1:4) global@4"
    session = debug(gdb, tools.host_program("host.cpp"), [*AT_STOP, command, "set language fortran", command])
    assert ["cannot evaluate" in output for output in session.all(command)] == [True, False]


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["numbers", "printing", "ada"])
def test_inside_a_kernel(cuda_debugger, once, name):
    program = tools.cuda_program(tools.ROOT / "tests/values/programs/kernel.cu", "-G", "-std=c++17")
    start = [f"break {tools.line_of('../values/programs/kernel.cu', 'The debugger stops here')}", "run"]
    operands = ("&shared_tile[0][0]@1", "local_row", "constant_table", "args.span")
    commands = [f"gpu-print {operand} --json" for operand in operands]
    plain = assert_same_results(
        cuda_debugger, program, start, commands, SETTINGS[name], once, arguments=["/dev/null"]
    )
    assert [result["corners"][0]["value"] for result in plain[:3]] == [5, 4, 2]
