"""Requests to the helper inside the stopped program."""

from __future__ import annotations

import signal
import time

import gdb

from .. import bridge
from ..bridge import Head
from ..errors import NoAnswer
from ..scopes import Undo
from ..terminal import Progress
from . import events, threads
from .parking import Parked
from .process import Process
from .table import MAPPING_NAME, Table

# Long enough for an idle GPU to answer while cuda-gdb holds it, which is several times cheaper.
_FIRST_WAIT_MS = 20
_LATER_WAIT_MS = 250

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
    if threads.owner(process.stop.thread) == "helper":
        return "the stop is in one of the helper's own threads."
    return None


def _connection(process: Process, table: Table) -> bridge.Connection:
    global _link
    identity = (table.pid, process.maps.named(MAPPING_NAME))
    if _link is None or _link[0] != identity:
        if _link:
            _link[1].close()
        _link = identity, bridge.Connection(table.endpoint, "the program's helper")
        events.leftovers[process.inferior.num] = table.endpoint
    return _link[1]


def ask(process: Process, request: Head, seconds: float, gpu: str = "held") -> Head:
    """`gpu` says whether cuda-gdb lets the GPU run meanwhile: "held", "if needed" or "running"."""
    table = process.table
    assert table
    connection = _connection(process, table)
    deadline = time.monotonic() + seconds
    request = {key: value for key, value in request.items() if key != "id"}
    reply = None
    if runs_by_itself():
        number = connection.send_request({**request, "expires": deadline})
        while reply is None and time.monotonic() < deadline:
            reply = connection.reply_to(number, 50)
    else:
        with Parked(process.stop.thread, table.park_function) as parked, Progress() as progress:
            number = connection.send_request({**request, "expires": deadline})
            gpu_runs, wait = gpu == "running", _LATER_WAIT_MS if gpu == "running" else _FIRST_WAIT_MS
            while reply is None and time.monotonic() < deadline:
                # The call is short. Inside Breakpoint.stop(), gdb hangs if it is itself interrupted in one.
                with Undo() as undo:
                    undo.add(lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT]))
                    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                    answered = parked.call(table.wait_function, number, wait, gpu_runs=gpu_runs) & 1
                reply = connection.reply_to(number, 1 if answered else 0)
                gpu_runs, wait = gpu != "held" and not answered, _LATER_WAIT_MS
                progress.show(doing="waiting for the GPU")
    if reply is None:
        raise NoAnswer(
            "the helper does not answer: a stopped thread may hold a lock that it needs. Step on a little."
        )
    return bridge.unwrap(reply)
