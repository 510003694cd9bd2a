"""The routes to device memory, on the driver double; and real device memory in a core dump."""

import lzma
import shutil
import subprocess

import pytest

from support import tools
from support.debugger import AT_STOP, debug, running
from support.planted import assert_finds_planted

OPERANDS = {
    "plain": "d_plain",
    "interior": "d_interior",
    "looked up": "d_looked_up",
    "pool": "d_pool",
    "pitched pool": "d_pitched@(32,32) --strides 20000,1",
    "pinned": "h_pinned",
}


@pytest.fixture
def at_stop(double_debugger, double):
    def run(commands, mode="idle", env=None, before=()):
        program = tools.double_program("routes.cpp")
        session = debug(
            double_debugger,
            program,
            [*AT_STOP, *commands, "continue"],
            arguments=[mode],
            env=double | (env or {}),
            before=before,
        )
        session.assert_unharmed()
        return session

    return run


def comparisons(good, options=""):
    return [f"gpu-compare {operand} {good} --json {options}" for operand in OPERANDS.values()]


def routes_of(session, commands, warning=None):
    for command in commands:
        assert_finds_planted(session.json(command))
        warnings = session.json(command)["warnings"]
        assert warning in str(warnings) if warning else not warnings
    return [session.json(command)["routes"]["actual"] for command in commands]


@pytest.mark.parametrize(
    ("mode", "env", "options", "exportable", "other", "warning"),
    [
        ("idle", {}, "", "ipc", "staged", None),
        ("churn", {}, "--no-sync", "ipc", "streamed", None),
        ("idle", {"DOUBLE_NO_IPC": "1"}, "", "streamed", "streamed", None),
        ("full", {}, "", "ipc", "streamed", None),
        ("capture", {}, "", "ipc", "streamed", "graph capture"),
    ],
)
def test_every_route_gives_the_same_report(at_stop, good, mode, env, options, exportable, other, warning):
    commands = comparisons(good, options)
    session = at_stop([*commands, "gpu-status --json"], mode, env)
    assert routes_of(session, commands, warning) == [exportable] * 3 + [other] * 2 + ["debugger"]
    status = session.json("gpu-status --json")
    assert not any(status["helper"]["resources"].values())
    assert not any(count for name, count in status["engine"]["resources"].items() if name != "contexts")


def test_a_gpu_that_the_engine_cannot_see(at_stop, good):
    commands = comparisons(good)[:1]
    session = at_stop(["python import os; os.environ['DOUBLE_HIDE_GPU'] = '1'", *commands])
    assert routes_of(session, commands) == ["streamed"]
    assert "not visible" in str(session.json(commands[0])["notes"])


def test_the_relay_runs_during_a_call(at_stop, tmp_path):
    """Otherwise every staged piece would wait for a call to time out."""
    (tmp_path / "call.py").write_text("""
import threading
from gpudiff_gdb import scopes
from gpudiff_gdb.program import helper, parking, process
stopped = process.Process()
with parking.Parked(stopped.stop.thread, stopped.table.park_function) as parked:
    scopes.start_quietly(threading.Timer(0.3, helper.nudge, [helper.connect(stopped), 777]))
    print("answered:", parked.call(stopped.table.wait_function, 777, 20_000, gpu="held") & 1)
""")
    assert "answered: 1" in at_stop([f"source {tmp_path}/call.py"]).text


def test_staging_is_bounded(at_stop, tmp_path):
    command = "gpu-compare d_large d_large@(80 << 20) --json"
    session = at_stop(
        [
            command,
            f"gpu-dump d_large {tmp_path}/tail.npy --slice -2:",
            f"gpu-print {tmp_path}/tail.npy --json",
        ],
        "large",
    )
    # The helper refuses to stage more than 256 MiB, and the route would then be another.
    assert (session.json(command)["match"], session.json(command)["routes"]) == (
        True,
        {"actual": "staged", "expected": "staged"},
    )
    assert [item["value"] for item in session.json(-2)["corners"]] == [65534, 65537]


@pytest.mark.parametrize("operand", ["d_plain", "d_pool", "h_pinned"])
def test_queued_work_is_waited_for_unless_told_not_to(at_stop, good, operand):
    command = f"gpu-compare {operand} {good} --json"
    session = at_stop([command + " --no-sync", command], "queued")
    assert_finds_planted(session.json(command + " --no-sync"))
    assert (session.json(command)["match"], session.json(command)["notes"][0]) == (
        True,
        "waited for queued GPU work",
    )


def test_endless_work_offers_no_sync(at_stop, good):
    waiting, unsynced = comparisons(good)[0], comparisons(good, "--no-sync")
    session = at_stop(["set gpu-compare timeout 0.3", waiting, *unsynced], "stuck")
    assert "--no-sync" in session.json(waiting)["error"]
    assert routes_of(session, unsynced)[0] == "ipc"


def test_bounds_and_freed_memory(at_stop):
    errors = {
        "d_plain@1025 0": "past the end of its allocation",
        "d_interior@3097 0": "3,096 elements",
        "(d_plain+1)@3 --strides -1 0": "before the start of its allocation",
        "h_pinned@1025 0": "past the end of its allocation",
        "d_interior 0": "the extent of d_interior is not known",
        "d_freed@1 0": "has been freed",
        "d_freed@1 0 --no-sync": "has been freed",
        "d_freed_pool@1 0": "has been freed",
        "d_plain@d_plain[1] 0": "would read zeros",
        "good (d_plain[1]*2)": "would read zeros",
        "good -*d_plain": "would read zeros",
        "(d_plain+(int)d_plain[2])@3 0": "would read zeros",
        "(&d_plain[1])@1 1": "MATCH",
        "d_plain[2] 2": "MATCH",
    }
    session = at_stop(
        [
            *(f"gpu-compare {words}" for words in errors),
            "gpu-compare d_plain d_pool --json",
            "gpu-buffers --json",
        ]
    )
    for words, message in errors.items():
        assert message in session[f"gpu-compare {words}"]
    assert (session.json(-3)["count"], "whole allocation" in session.json(-3)["warnings"][0]) == (1024, True)
    listed = sorted((row["kind"], row["size"]) for row in session.json(-2)["buffers"])
    assert listed == [
        ("device", 4096),
        ("device", 4096),
        ("device", 16384),
        ("pinned", 4096),
        ("pool", 4096),
        ("pool", 2560000),
    ]


def test_a_reset_frees_everything(at_stop):
    session = at_stop(["gpu-compare d_plain@1 0 --no-sync"], "reset")
    assert "has been freed" in session[3]


def test_with_calls_forbidden_the_table_still_serves(at_stop, good):
    commands = comparisons(good)
    session = at_stop(["set may-call-functions off", *commands, "gpu-status"])
    assert routes_of(session, commands[:3], "may-call-functions") == ["ipc"] * 3
    assert "may-call-functions is off" in session.json(commands[3])["error"]
    assert "may-call-functions is off" in session["gpu-status"]


def test_non_stop_mode(gdb, double, good):
    commands = comparisons(good)
    program = tools.double_program("routes.cpp")
    session = debug(gdb, program, [*AT_STOP, *commands, "continue"], before=["set non-stop on"], env=double)
    assert routes_of(session, commands, "non-stop")[:4] == ["ipc", "ipc", "ipc", "staged"]
    session.assert_unharmed()


def test_switching_the_helper_off(at_stop, good):
    commands = comparisons(good)
    session = at_stop([*commands, "gpu-status"], before=["set gpu-compare preload off"])
    assert "set gpu-compare preload on" in session.json(commands[0])["error"]
    assert routes_of(session, commands[-1:], "pinned") == ["debugger"]


def test_after_attach(gdb, double, good):
    program, commands = tools.double_program("routes.cpp"), comparisons(good)[:5]
    with running(program, "attach") as process:
        session = debug(
            gdb,
            program,
            [f"attach {process.pid}", *commands, "set var attached = 1", "detach"],
            env=double,
        )
        session.text += process.communicate(timeout=30)[0]
    assert routes_of(session, commands, "came after") == ["ipc"] * 3 + ["streamed"] * 2
    session.assert_unharmed()


def test_a_host_core_dump(any_debugger, good, tmp_path):
    program = tools.host_program("host.cpp")
    debug(any_debugger, program, [*AT_STOP, f"generate-core-file {tmp_path}/core"])
    commands = [f"gpu-compare {operand} {good} --json" for operand in ("heap", "stack", "global")]
    session = debug(
        any_debugger, program, [f"core-file {tmp_path}/core", "up", *commands, "gpu-compare guarded@4 0"]
    )
    assert routes_of(session, commands) == ["debugger"] * 3
    assert "does not point to memory" in session[-1]


def test_a_remote_program(gdb, good):
    server, program = (
        shutil.which("gdbserver") or pytest.skip("needs gdbserver"),
        tools.host_program("host.cpp"),
    )
    commands = [f"gpu-compare heap {good} --json"]
    start = ["set sysroot /", f"target remote | {server} - {program}", "break stop_here", "continue", "up"]
    session = debug(
        gdb, program, [*start, *commands, "gpu-compare guarded@4 0", "gpu-status", "delete", "continue"]
    )
    assert routes_of(session, commands) == ["debugger"]
    assert "does not point to memory" in session["gpu-compare guarded@4 0"]
    assert "remote program" in session["gpu-status"]
    session.assert_unharmed()


def test_real_device_memory_in_a_gpu_core_dump(cuda_debugger, good, tmp_path):
    (tmp_path / "core").write_bytes(
        lzma.decompress((tools.ROOT / "tests/fixtures/crash.cudacore.xz").read_bytes())
    )
    commands = [f"gpu-compare {operand} {good} --json" for operand in ("data", "tile", "data@(32,32)")]
    session = debug(
        cuda_debugger, None, [f"target cudacore {tmp_path}/core", *commands, "gpu-compare data@100000000 0"]
    )
    assert routes_of(session, commands, "unfinished") == ["debugger"] * 3
    assert "cannot read" in session[-1]


def test_the_placeholder_of_a_device_variable_is_never_read(gdb):
    program = tools.cuda_program("placeholder.cu", architecture="sm_80")
    session = debug(
        gdb,
        program,
        [
            "break main",
            "run",
            "gpu-compare table 0",
            "gpu-compare (&table[2])@1 0",
            "gpu-compare ordinary@count 0",
            "gpu-compare ordinary 0",
        ],
    )
    assert all("is a __device__ or __constant__ variable" in session[index] for index in (2, 3))
    assert "would read zeros" in session[4]
    assert session[5].startswith("MATCH")


def test_under_valgrind(gdb, good, tmp_path):
    valgrind, program = (
        shutil.which("valgrind") or pytest.skip("needs valgrind"),
        tools.host_program("host.cpp"),
    )
    prefix, commands = f"--vgdb-prefix={tmp_path}/vgdb", [f"gpu-compare heap {good} --json"]
    with subprocess.Popen([valgrind, "--tool=none", "--vgdb-error=0", prefix, program]) as process:
        try:
            connect = f"target remote | vgdb {prefix} --wait=60 --pid={process.pid}"
            start = ["set remotetimeout 60", connect, "break stop_here", "continue", "up"]
            session = debug(
                gdb, program, [*start, *commands, "gpu-compare guarded@4 0", "delete", "continue"]
            )
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert routes_of(session, commands) == ["debugger"]
    assert "does not point to memory" in session["gpu-compare guarded@4 0"]
