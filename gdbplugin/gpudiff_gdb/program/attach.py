"""Loads the helper into a program that started without it."""

from __future__ import annotations

import os
import re
import signal
import threading

import gdb

from gpudiff_common.errors import Error

from .. import settings
from ..scopes import Undo, evaluate, keep_selection, standard_settings, start_quietly
from . import preload, ptrace, threads
from .parking import Parked
from .process import Process

_RTLD_NOW = 2
# mmap, mprotect, munmap, brk, mremap, madvise: malloc makes these with its lock taken.
_MEMORY_SYSCALLS = (9, 10, 11, 12, 25, 28)
_ALLOCATOR = re.compile(r"malloc|calloc|realloc|memalign|(^|_)c?free$|fork$")


def _may_hold_a_lock(thread: gdb.InferiorThread) -> bool:
    """dlopen needs the locks of malloc and of the loader, and would wait for ever for a stopped thread."""
    registers = ptrace.registers(thread.ptid[1])
    if registers.orig_rax in _MEMORY_SYSCALLS:
        return True
    # libc's inner functions have no names, so anywhere in it but a system call is suspect.
    if registers.orig_rax == ptrace.NO_SYSCALL and threads.library_at(registers.rip).startswith("libc."):
        return True
    return any(
        threads.library_at(frame.pc()).startswith("ld-") or _ALLOCATOR.search(frame.name() or "")
        for frame in threads.frames(thread)
    )


def _function(name: str) -> int:
    try:
        return int(evaluate(f"(unsigned long) &{name}"))
    except gdb.error:
        raise Error(f"the helper cannot be loaded: the program has no {name}.") from None


def load_helper(process: Process) -> None:
    with standard_settings(), Undo() as undo:
        keep_selection(undo)
        busy = [
            thread
            for thread in process.inferior.threads()
            if threads.owner(thread) == "user" and _may_hold_a_lock(thread)
        ]
    if busy:
        raise Error(
            f"the helper cannot be loaded while thread {busy[0].num} is inside the C library. `finish` or "
            "`next` there, and try again."
        )

    # gdb has no time limit for a call, but unwinds one that a signal interrupts.
    caller = process.stop.thread
    watchdog = threading.Timer(max(settings.timeout(), 5), os.kill, [process.inferior.pid, signal.SIGINT])
    watchdog.daemon = True
    with Parked(caller, _function("syscall")) as parked:
        errno = parked.call(_function("__errno_location"), gpu="held")
        errno_before = bytes(process.inferior.read_memory(errno, 4))
        parked.add(lambda: process.inferior.write_memory(errno, errno_before))
        parked.add(watchdog.cancel)
        start_quietly(watchdog)
        if not parked.call(_function("dlopen"), preload.loadable_path(), _RTLD_NOW, gpu="held"):
            raise Error("the helper cannot be loaded: the program could not open gpudiff's library.")
        parked.call(_function("gpudiff_attach"), gpu="held")
