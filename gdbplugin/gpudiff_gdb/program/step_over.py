"""Keeps a breakpoint's hit from being reported twice, in a program with several threads.

To leave a breakpoint, plain gdb runs a copy of the instruction while the other threads go on. If one of those
stops first, the step is still due at that stop, and gdb forgets it once the thread has been parked. Without
`displaced-stepping` the step is made before any other thread moves. That is needed only when the user
resumes, and all threads stand still then. At other times it would make conditional breakpoints stop them all.
"""

from __future__ import annotations

import gdb

from . import cuda_gdb, events

_is_connected = False
_is_changed = False


def finish_before_others_run() -> None:
    """From this stop on."""
    global _is_connected
    if not _is_connected and not cuda_gdb.is_present():
        _is_connected = True
        gdb.events.stop.connect(_on_stop)
        gdb.events.cont.connect(_on_resume)
        gdb.events.exited.connect(_on_resume)
        _on_stop(None)


def _on_stop(_event: object) -> None:
    global _is_changed
    if gdb.parameter("displaced-stepping") is None and not gdb.parameter("non-stop"):
        _is_changed = True
        gdb.execute("set displaced-stepping off")


def _on_resume(_event: object) -> None:
    global _is_changed
    if _is_changed and not events.is_in_our_call():
        _is_changed = False
        if gdb.parameter("displaced-stepping") is False:
            gdb.execute("set displaced-stepping auto")
