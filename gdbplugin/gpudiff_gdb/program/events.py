"""Follows the program's starts and stops. This runs for every program, so it imports little."""

from __future__ import annotations

import contextlib
import os
from typing import Iterator, NamedTuple

import gdb

from . import cuda_gdb


class Stop(NamedTuple):
    thread: gdb.InferiorThread  # The one that reported it. The user may have selected another since.
    on_device: bool
    signal: str | None


_stop: Stop | None = None
_in_our_call = False
# Counts the changes to what is loaded, for caches of symbols.
generation = 0
# For each inferior: why the helper was not preloaded, if it was not.
preload_faults: dict[int, str] = {}
# For each inferior: the GPU fault that came during a wait of ours, which cuda-gdb has not reported.
gpu_faults: dict[int, str] = {}
# Sockets that outlive their program.
leftovers: dict[int, str] = {}


def target_kind(inferior: gdb.Inferior) -> str:
    """One of "native", "remote" and "core". cuda-gdb has its own names for each."""
    connection = inferior.connection
    name = f"{connection.type} {connection.description}".lower() if connection else ""
    return next((kind for kind in ("core", "remote") if kind in name), "native")


def _stop_here(signal: str | None = None) -> Stop:
    # cuda-gdb leaves the focus on the host if the thread that faulted has already ended.
    on_device = cuda_gdb.has_device_focus() or (signal or "").startswith("CUDA_EXCEPTION")
    return Stop(gdb.selected_thread(), on_device, signal)


def current_stop() -> Stop:
    """Inside Breakpoint.stop() nothing has been reported yet, and the selected thread is the one that hit."""
    is_current = _stop and _stop.thread.is_valid() and _stop.thread.inferior == gdb.selected_inferior()
    return _stop if _stop and is_current else _stop_here()


@contextlib.contextmanager
def our_call() -> Iterator[None]:
    """To gdb a call is a run and a stop, but the user's stop is still the same one."""
    global _in_our_call
    _in_our_call = True
    try:
        yield
    finally:
        _in_our_call = False


def is_in_our_call() -> bool:
    return _in_our_call


def _on_stop(event: gdb.StopEvent) -> None:
    global _stop
    if gdb.selected_thread() is not None and (not _in_our_call or cuda_gdb.has_device_focus()):
        _stop = _stop_here(getattr(event, "stop_signal", None))


def _on_resume(_event: object) -> None:
    global _stop
    if not _in_our_call:
        _stop = None


def _on_exit(event: gdb.ExitedEvent) -> None:
    _on_resume(event)
    preload_faults.pop(event.inferior.num, None)
    gpu_faults.pop(event.inferior.num, None)
    with contextlib.suppress(KeyError, OSError):
        os.unlink(leftovers.pop(event.inferior.num))


def _on_new_objfile(_event: gdb.NewObjFileEvent) -> None:
    global generation
    generation += 1


def connect() -> None:
    gdb.events.stop.connect(_on_stop)
    gdb.events.cont.connect(_on_resume)
    gdb.events.exited.connect(_on_exit)
    gdb.events.new_objfile.connect(_on_new_objfile)
