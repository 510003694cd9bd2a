"""Each stop, with each kind of memory that can occur there, on a real GPU."""

import functools
import os
import re

import pytest

from support import tools
from support.debugger import debug, running
from support.planted import assert_finds_planted

pytestmark = pytest.mark.gpu

EXPORTABLE = {
    "plain": "buffers.plain",
    "pitched": "buffers.pitched@(32,32) --strides (buffers.pitch/4,1)",
    "interior": "buffers.interior",
}
UNEXPORTABLE = {
    "pool": "buffers.pool",
    "vmm": "buffers.vmm",
    "managed": "buffers.managed",
    "device": "device_array",
    "constant": "constant_array",
}
HOST = {"pinned": "buffers.pinned", "heap": "h_heap", "stack": "h_stack", "global": "h_global"}
ON_CHIP = {"shared": "shared_array", "local": "local_array", "generic": "generic_shared"}
OPERANDS = EXPORTABLE | UNEXPORTABLE | HOST | ON_CHIP | {"other": "d_other_context"}

AT_HOST_STOP = ["break stop_here", "run"]
# The program's mode, how to get to the stop, the route of unexportable memory (cuda-gdb, gdb), a warning.
STOPS = {
    "idle": ("idle", AT_HOST_STOP, ("staged", "staged"), None),
    "in_flight": ("in_flight", AT_HOST_STOP, ("staged", "staged"), None),
    "other_context": ("other_context", AT_HOST_STOP, ("staged", "staged"), None),
    "malloc": ("idle", [*AT_HOST_STOP, "break mmap thread 1", "continue"], ("staged", "staged"), None),
    "callback": ("callback", AT_HOST_STOP, ("debugger", "streamed"), "stream callback"),
    "capture": ("capture", AT_HOST_STOP, ("debugger", "streamed"), "graph capture"),
    "attach": ("attach", [], ("debugger", "streamed"), "came after"),
    "kernel": (
        "kernel",
        ["break " + tools.line_of("memories.cu", "IN_KERNEL"), "run"],
        ("debugger", None),
        "unfinished",
    ),
    "fault": ("fault", ["run"], ("debugger", None), "unfinished"),
    "assert": ("assert", ["run"], ("debugger", None), "unfinished"),
}


def kinds_at(stop):
    # At an assert the kernel's frame is not the innermost, and cuda-gdb has lost its registers.
    on_chip = {"kernel": ON_CHIP, "fault": ON_CHIP, "assert": ["shared", "local"]}.get(stop, [])
    return [*EXPORTABLE, *UNEXPORTABLE, *HOST, *on_chip, *["other"] * (stop == "other_context")]


@functools.cache
def program():
    return tools.cuda_program("memories.cu", "-G")


def compare(kind, good, options=""):
    return f"gpu-compare {OPERANDS[kind]} {good} --json {options}".strip()


def session_at(stop, debugger, good):
    mode, arrive, _, _ = STOPS[stop]
    watched = ["print ::spins", "info threads", "cuda kernel block thread", "frame"]
    # At an assert, the innermost frame is the library's.
    look = ["frame function inside"] * (stop == "assert")
    look += [*watched, *(compare(kind, good) for kind in kinds_at(stop)), *watched]
    look += [f"gpu-compare {name}@4 0" for name in ("d_freed", "d_freed_pool")] + [
        "gpu-print d_progress@2 --json",
        "gpu-buffers --json",
        "delete",
    ]
    if stop != "attach":
        return debug(debugger, program(), [*arrive, *look, "continue"], arguments=[mode], timeout=45)
    with running(program(), mode) as process:
        session = debug(
            debugger, program(), [f"attach {process.pid}", *look, "set var attached = 1", "detach"]
        )
        session.text += process.communicate(timeout=30)[0]
    return session


@pytest.mark.parametrize("stop", STOPS)
def test_every_kind_of_memory_gives_the_same_report(any_debugger, stop, good):
    route = STOPS[stop][2][0 if any_debugger.endswith("cuda-gdb") else 1]
    if route is None:
        pytest.skip("only cuda-gdb stops in kernels")
    session = session_at(stop, any_debugger, good)
    warning = STOPS[stop][3]
    for kind in kinds_at(stop):
        report = session.json(compare(kind, good))
        assert_finds_planted(report)
        if kind in UNEXPORTABLE:
            assert report["routes"]["actual"] == route, kind
        else:
            assert report["routes"]["actual"] == ("debugger" if kind in HOST | ON_CHIP else "ipc"), kind
        if kind not in HOST:
            assert warning in str(report["warnings"]) if warning else not report["warnings"], kind

    for command in ("info threads", "cuda kernel block thread", "frame")[stop == "attach" :]:
        # The helper's threads and the driver's do run.
        before, after = (
            re.sub(r'.*"(gpudiff:|7171/|cuda).*|.*libcuda.*', "", text) for text in session.all(command)
        )
        assert before == after
    assert len({output.partition("=")[2] for output in session.all("print ::spins")}) == 1
    if stop == "kernel":
        assert [item["value"] for item in session.json("gpu-print d_progress@2 --json")["corners"]] == [1, 0]
    if stop == "idle":
        assert "has been freed" in session["gpu-compare d_freed_pool@4 0"]
        assert {row["kind"] for row in session.json("gpu-buffers --json")["buffers"]} == {
            "device",
            "pool",
            "vmm",
            "managed",
            "pinned",
        }
    if stop not in ("fault", "assert"):
        session.assert_unharmed()


def test_a_gpu_core_dump(cuda_debugger, good, tmp_path):
    dumping = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "1", "CUDA_COREDUMP_FILE": f"{tmp_path}/core"}
    tools.run(program(), "fault", env=os.environ | dumping | {"CUDA_COREDUMP_GENERATION_FLAGS": "skip_abort"})
    commands = [compare(kind, good) for kind in [*EXPORTABLE, *UNEXPORTABLE, *ON_CHIP, "pinned"]]
    session = debug(cuda_debugger, None, [f"target cudacore {tmp_path}/core", *commands])
    absent = [compare(kind, good) for kind in ("pool", "vmm", "managed")]
    for command in commands:
        # The driver may leave these out of the dump.
        if command not in absent or "cannot read" not in session.json(command).get("error", ""):
            assert_finds_planted(session.json(command))


@pytest.mark.parametrize("mode", ["persistent", "wait_value"])
def test_endless_work_offers_no_sync(any_debugger, mode, good):
    unsynced = [compare(kind, good, "--no-sync") for kind in ("plain", "pool")]
    commands = [*AT_HOST_STOP, "set gpu-compare timeout 1.5", compare("plain", good), *unsynced, "continue"]
    session = debug(any_debugger, program(), commands, arguments=[mode], timeout=30)
    assert "--no-sync" in session.json(compare("plain", good))["error"]
    for command in unsynced:
        assert_finds_planted(session.json(command))
    session.assert_unharmed()


def test_a_reused_address_shows_the_new_data(cuda_debugger, good):
    both = [compare("plain", good), compare("plain", good, "--no-sync")]
    session = debug(
        cuda_debugger,
        program(),
        [*AT_HOST_STOP, "gpu-compare buffers.plain 0", "continue", *both, "continue"],
        arguments=["reuse"],
    )
    if "REUSED 1" not in session.text:
        pytest.skip("the driver gave another address")
    assert session[2].startswith("MATCH")
    for command in both:
        assert_finds_planted(session.json(command))
    session.assert_unharmed()


def test_gpus_are_matched_whatever_the_debugger_may_see(cuda_debugger, good):
    commands = [
        "unset environment CUDA_VISIBLE_DEVICES",
        *AT_HOST_STOP,
        "python import os; os.environ['CUDA_VISIBLE_DEVICES'] = ''",
        compare("plain", good),
    ]
    report = debug(cuda_debugger, program(), commands, arguments=["idle"]).json(compare("plain", good))
    assert_finds_planted(report)
    assert report["routes"]["actual"] == "ipc"


@pytest.mark.alone
def test_a_full_gpu_falls_back_to_streaming(any_debugger, good):
    commands = [compare(kind, good) for kind in ("plain", "pool")]
    session = debug(any_debugger, program(), [*AT_HOST_STOP, *commands, "continue"], arguments=["full"])
    for command in commands:
        assert_finds_planted(session.json(command))
        assert (session.json(command)["routes"]["actual"], session.json(command)["processor"]) == (
            "streamed",
            "cpu",
        )
    session.assert_unharmed()
