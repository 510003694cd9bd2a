"""Requests to the helper inside the stopped program."""

from __future__ import annotations

import contextlib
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
from . import events, ptrace, threads
from .parking import Parked
from .process import Process
from .table import MAPPING_NAME

# Long enough for an idle GPU to answer while cuda-gdb holds it, which is several times cheaper.
_FIRST_WAIT_MS = 20
_LATER_WAIT_MS = 250

NO_ANSWER = "the helper does not answer: a stopped thread may hold a lock that it needs. Step on a little."

_link: tuple[object, bridge.Connection] | None = None


def runs_by_itself() -> bool:
    """In non-stop mode the helper's threads were never stopped, nor were the user's."""
    return bool(gdb.parameter("non-stop"))


def why_silent(process: Process) -> str | None:
    """Why a helper that exists cannot answer at this stop."""
    if process.is_in_kernel:
        return "the program cannot run while a kernel is stopped."
    if runs_by_itself():
        stopped = (thread for thread in process.inferior.threads() if thread.is_stopped())
        return (
            "its threads are stopped in non-stop mode."
            if any(threads.owner(thread) == "helper" for thread in stopped)
            else None
        )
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
        _link = identity, bridge.Connection(table.endpoint, "the program's helper")
        events.leftovers[process.inferior.num] = table.endpoint
    return _link[1]


def nudge(connection: bridge.Connection, number: int) -> None:
    """Ends a run_until() that waits for this number."""
    with contextlib.suppress(Error):
        connection.send(Status(), id=number)


def run_until(process: Process, is_done: Callable[[int], bool], number: int, gpu: str) -> None:
    """Lets the helper run, in calls that end early when it answers request `number`.

    `is_done` is asked after each, with the milliseconds that it may wait. `gpu` says whether cuda-gdb lets
    the GPU run meanwhile: "held", "if needed" or "running".
    """
    table = process.table
    assert table
    if runs_by_itself():
        while not is_done(50):
            time.sleep(0.001)
        return
    with Parked(process.stop.thread, table.park_function) as parked, Progress() as progress:
        gpu_runs, wait = gpu == "running", _LATER_WAIT_MS if gpu == "running" else _FIRST_WAIT_MS
        while True:
            # The call is short. Inside Breakpoint.stop(), gdb hangs if it is itself interrupted in one.
            with Undo() as undo:
                undo.add(lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT]))
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                answered = parked.call(table.wait_function, number, wait, gpu_runs=gpu_runs) & 1
            if is_done(1 if answered else 0):
                return
            gpu_runs, wait = gpu != "held" and not answered, _LATER_WAIT_MS
            progress.show(doing="waiting for the GPU")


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
