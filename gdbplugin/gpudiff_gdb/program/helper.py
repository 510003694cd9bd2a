"""Requests to the helper inside the stopped program."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from typing import Callable

import gdb

from gpudiff_common.errors import Error, NoAnswer
from gpudiff_common.protocol.messages import Message, R, Request
from gpudiff_common.protocol.peers import Status

from .. import bridge
from ..scopes import Undo
from ..terminal import Progress
from . import cuda_gdb, events, ptrace, threads
from .parking import Parked
from .process import Process
from .table_layout import MAPPING_NAME

# Long enough for an idle GPU to answer while cuda-gdb holds it, which is several times cheaper.
_FIRST_WAIT_MS = 20
_LATER_WAIT_MS = 250
# A driver call that takes longer than this is blocked, by a held GPU or a stopped thread.
QUICK_SECONDS = 2.0

NO_ANSWER = "the helper does not answer: a stopped thread may hold a lock that it needs. Step on a little."

_link: tuple[object, bridge.Connection] | None = None


def runs_by_itself(process: Process) -> bool:
    """Where the debugger has left threads running, no call is made: ours run anyway, or not at all."""
    return bool(gdb.parameter("non-stop")) or process.running.any


def why_silent(process: Process) -> str | None:
    """Why a helper that exists cannot answer at this stop."""
    if process.is_in_kernel:
        return "the program cannot run while a kernel is stopped."
    if process.inferior.num in events.gpu_faults:
        return "after a GPU fault, cuda-gdb ends the program if it runs."
    if runs_by_itself(process):
        return None if process.running.helper else "its threads are stopped in non-stop mode."
    if not gdb.parameter("may-call-functions"):
        return "may-call-functions is off."
    if ptrace.is_inside_syscall(ptrace.registers(process.tid)):
        return "the stop is inside a system call, which running the helper would cut short."
    if threads.owner(process.stop.thread) == "helper":
        return "the stop is in one of the helper's own threads."
    return None


def connect(process: Process) -> bridge.Connection:
    global _link
    table = process.table
    assert table
    identity = (table.pid, process.maps.named(MAPPING_NAME))
    if _link is None or _link[0] != identity:
        if _link:
            _link[1].close()
        # A cleaner of temporary files may have removed it.
        is_there = os.path.exists(table.endpoint)
        path = table.endpoint if is_there else f"/proc/{process.tid}/fd/{table.endpoint_descriptor}"
        _link = identity, bridge.Connection(path, "the program's helper")
        events.leftovers[process.inferior.num] = table.endpoint
    return _link[1]


def nudge(connection: bridge.Connection, number: int) -> None:
    """Ends a run_until() that waits for this number."""
    with contextlib.suppress(Error):
        connection.send(Status(), id=number)


def run_until(process: Process, is_done: Callable[[int], bool], number: int, gpu: str) -> None:
    """Lets the helper run, in calls that end early when it answers request `number`.

    `is_done` is asked after each, with the milliseconds that it may wait. `gpu` says whether cuda-gdb lets
    the GPU run meanwhile: "held", "running", which is safe only if it is idle, or "if needed", after which
    halt_gpu() is due.
    """
    table = process.table
    assert table
    if runs_by_itself(process):
        while not is_done(50):
            time.sleep(0.001)
        return
    caller, during = process.stop.thread, "running" if gpu == "running" else "held"
    with Parked(caller, table.park_function) as parked:
        wait = _LATER_WAIT_MS if gpu == "running" else _FIRST_WAIT_MS
        answered = _wait_in_program(parked, table.wait_function, number, wait, during)
        if is_done(int(answered)):
            return
    # The GPU is busy, or a thread that was stopped inside the driver holds a lock.
    parked = Parked(caller, table.park_function, finish_driver_calls=not answered)
    try:
        with parked, Progress() as progress:
            while True:
                step = "held" if answered else during
                if gpu == "if needed" and not answered and process.gpu != "released":
                    step, process.gpu = "released", "perhaps released"
                answered = _wait_in_program(parked, table.wait_function, number, _LATER_WAIT_MS, step)
                # A call that ends at once may do so before cuda-gdb has been told to look away.
                if step == "released" and not answered:
                    process.gpu = "released"
                if is_done(int(answered)):
                    return
                progress.show(doing="waiting for the GPU")
    finally:
        if parked.in_driver:
            process.moved_threads.update(held.thread_number for held in parked.in_driver if held.has_returned)
            process.forget_memory()


def halt_gpu(process: Process) -> None:
    """Gives a released GPU back to cuda-gdb. Once it holds a fault, resuming ends the program."""
    if process.gpu != "held" and cuda_gdb.is_present() and process.table and process.stop.thread.is_valid():
        process.gpu = "held"
        with Parked(process.stop.thread, process.table.park_function) as parked:
            _wait_in_program(parked, process.table.wait_function, 0, 0, "running")


def _wait_in_program(parked: Parked, function: int, number: int, milliseconds: int, gpu: str) -> bool:
    """Gives whether the helper has answered."""
    # The call is short. Inside Breakpoint.stop(), gdb hangs if it is itself interrupted in one.
    with Undo() as undo:
        undo.add(lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT]))
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        return bool(parked.call(function, number, milliseconds, gpu=gpu) & 1)


def ask(process: Process, request: Request[R], seconds: float, gpu: str = "held") -> R:
    connection, deadline = connect(process), time.monotonic() + seconds
    number = connection.send_request(request, expires=deadline)
    reply: Message | None = None

    def is_done(milliseconds: int) -> bool:
        nonlocal reply
        reply = connection.reply_to(number, milliseconds)
        return reply is not None or time.monotonic() > deadline

    run_until(process, is_done, number, gpu)
    if reply is None:
        raise NoAnswer(NO_ANSWER)
    return reply.result_of(request)
