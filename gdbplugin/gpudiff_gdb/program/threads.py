"""Tells the user's threads from ours and the driver's."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from typing import Iterator, NamedTuple

import gdb

from ..scopes import Undo, keep_selection, run
from . import events

# As in native/core/base/threads.hpp.
_OUR_NAMES = ("gpudiff:helper", "7171/ZMQbg")
_DRIVER_NAME = re.compile(r"cuda(-EvtHandlr|[0-9a-f]{11})$")
_DRIVER_LIBRARIES = ("libcuda.so", "libcudadebugger", "libnvidia-")
_SYSTEM_LIBRARIES = ("libc.so", "libc-", "libpthread", "libasan", "libtsan")
_RUNTIME_LIBRARIES = ("ld-", "libdl", "librt", "libm.so")
_VDSO_BYTES = 8192

# By gdb's global number, which is never reused.
_owners: dict[int, str] = {}
_retries_at_exit = False


def library_at(address: int) -> str:
    return os.path.basename(gdb.solib_name(address) or "")


def is_driver(library: str) -> bool:
    return library.startswith(_DRIVER_LIBRARIES)


def is_system(frame: gdb.Frame) -> bool:
    """Whether it is in the C library, the loader or the vDSO, which the driver calls too."""
    library = library_at(frame.pc())
    if library:
        return library.startswith(_SYSTEM_LIBRARIES + _RUNTIME_LIBRARIES)
    vdso = re.search(r"AT_SYSINFO_EHDR .* (0x\w+)", run("info auxv"))
    return vdso is not None and 0 <= frame.pc() - int(vdso[1], 16) < _VDSO_BYTES


@functools.lru_cache(maxsize=1)
def _read_driver_symbols(_generation: int) -> None:
    """Without them gdb cannot unwind through the driver. cuda-gdb reads them whatever the setting."""
    if not gdb.parameter("auto-solib-add"):
        run(r"sharedlibrary libcuda\.so")


def frames(thread: gdb.InferiorThread) -> Iterator[gdb.Frame]:
    """Innermost first. Selects the thread."""
    _read_driver_symbols(events.generation)
    thread.switch()
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame:
        yield frame
        try:
            frame = frame.older()
        except gdb.error:
            return


def _owner_by_name(name: str) -> str | None:
    if name.startswith(_OUR_NAMES):
        return "helper"
    return "driver" if _DRIVER_NAME.match(name) else None


def _find_owner(thread: gdb.InferiorThread) -> str | None:
    pid, tid, _ = thread.ptid
    if pid == tid:
        return "user"
    with open(f"/proc/{pid}/task/{tid}/comm", errors="replace") as file:
        named = _owner_by_name(file.read().strip())
    if named:
        return named
    # By its start routine: cuda-gdb's own thread bears the program's name.
    with Undo() as undo:
        keep_selection(undo)
        undo.set("backtrace limit", "unlimited")
        libraries = [library_at(frame.pc()) for frame in frames(thread)]
    origin = next((name for name in reversed(libraries) if not name.startswith(_SYSTEM_LIBRARIES)), None)
    if origin is None:
        return None  # It has not reached its start routine yet.
    # A stack that does not end in libc was guessed, as through a library whose symbols are not read.
    return "driver" if is_driver(origin) and libraries[-1].startswith(_SYSTEM_LIBRARIES) else "user"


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


class Running(NamedTuple):
    """Which threads the debugger has left running at a stop."""

    helper: bool = False  # All of ours.
    user: bool = False
    any: bool = False


def running(pid: int) -> Running:
    """In non-stop mode, and at a hit that came before stop_all_at_hits() could take effect."""
    if not gdb.parameter("non-stop") and not re.search(r"\bon\b", run("maint show target-non-stop")):
        return Running()
    runs: dict[str, list[bool]] = {"helper": [], "driver": [], "user": []}
    for tid in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{tid}/stat", errors="replace") as file:
            name, _, fields = file.read().partition("(")[2].rpartition(") ")
            runs[_owner_by_name(name) or "user"].append(fields[0] in "RSD")
    return Running(
        bool(runs["helper"]) and all(runs["helper"]), any(runs["user"]), any(map(any, runs.values()))
    )


def stop_all_at_hits(_event: object = None) -> None:
    """Otherwise plain gdb leaves the other threads running inside Breakpoint.stop().

    Then every conditional breakpoint interrupts their system calls too, so it is done only for one of
    ours. gdb refuses it while a program runs, so it is tried again when that ends.
    """
    global _retries_at_exit
    try:
        if "auto" in run("maint show target-non-stop") and not gdb.parameter("non-stop"):
            run("maint set target-non-stop off")
    except gdb.error:
        if not _retries_at_exit:
            _retries_at_exit = True
            gdb.events.exited.connect(stop_all_at_hits)
