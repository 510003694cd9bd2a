"""Tells the user's threads from ours and the driver's."""

from __future__ import annotations

import os
from typing import Iterator

import gdb

from ..scopes import Undo, keep_selection

# As in native/core/base/threads.hpp.
_OUR_NAMES = ("gpudiff:helper", "7171/ZMQbg")
_DRIVER_LIBRARIES = ("libcuda.so", "libcudadebugger", "libnvidia-")
_SYSTEM_LIBRARIES = ("libc.so", "libc-", "libpthread", "libasan", "libtsan")

# By gdb's global number, which is never reused.
_owners: dict[int, str] = {}


def library_at(address: int) -> str:
    return os.path.basename(gdb.solib_name(address) or "")


def frames(thread: gdb.InferiorThread) -> Iterator[gdb.Frame]:
    """Innermost first. Selects the thread."""
    thread.switch()
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame:
        yield frame
        try:
            frame = frame.older()
        except gdb.error:
            return


def _find_owner(thread: gdb.InferiorThread) -> str | None:
    pid, tid, _ = thread.ptid
    if pid == tid:
        return "user"
    with open(f"/proc/{pid}/task/{tid}/comm", errors="replace") as file:
        if file.read().startswith(_OUR_NAMES):
            return "helper"
    # By its start routine: cuda-gdb's own thread bears the program's name.
    with Undo() as undo:
        keep_selection(undo)
        undo.set("backtrace limit", "unlimited")
        libraries = [library_at(frame.pc()) for frame in frames(thread)]
    origin = next((name for name in reversed(libraries) if not name.startswith(_SYSTEM_LIBRARIES)), None)
    if origin is None:
        return None  # It has not reached its start routine yet.
    return "driver" if origin.startswith(_DRIVER_LIBRARIES) else "user"


def owner(thread: gdb.InferiorThread) -> str:
    """One of "user", "driver" and "helper". A thread that cannot be told is the user's."""
    if thread.global_num not in _owners:
        try:
            found = _find_owner(thread)
        except (gdb.error, OSError):
            found = None
        if found is None:
            return "user"
        _owners[thread.global_num] = found
    return _owners[thread.global_num]
