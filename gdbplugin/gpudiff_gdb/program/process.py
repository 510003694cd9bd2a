"""What is known of the selected program at this stop, without running any of it."""

from __future__ import annotations

import functools
from typing import Literal

import gdb

from gpudiff_common.errors import Error

from .. import settings
from . import cuda_gdb, events, maps, threads
from .table import Row, Table
from .table_layout import MAPPING_NAME


def _is_executing(thread: gdb.InferiorThread) -> bool:
    """Inside Breakpoint.stop() a thread still counts as running, but it has a frame."""
    try:
        return thread.is_running() and not gdb.selected_frame().is_valid()
    except gdb.error:
        return True


class Process:
    def __init__(self) -> None:
        self.inferior = gdb.selected_inferior()
        self._kind = events.target_kind(self.inferior)
        self.is_core = self._kind == "core"
        thread = gdb.selected_thread()
        if thread is None and not self.is_core:
            raise Error("the program is not running. Start it with `run`, and stop at a breakpoint.")
        if thread is not None and _is_executing(thread):
            raise Error("the selected thread is running. Stop it with `interrupt`.")
        self.is_local = self._kind == "native"
        self.stop = events.current_stop()
        # A live thread's id, through which the kernel finds the memory.
        self.tid = self.stop.thread.ptid[1] if self.is_local else 0
        # The numbers of threads that were let out of the driver meanwhile; see driver_calls.py.
        self.moved_threads: set[int] = set()
        # Whether cuda-gdb has been made to leave the GPU running; see helper.halt_gpu().
        self.gpu: Literal["held", "perhaps released", "released"] = "held"

    @functools.cached_property
    def maps(self) -> maps.Maps:
        if self.is_core:
            return maps.of_core()
        pid = self.inferior.pid
        return maps.of_local(pid, self.tid) if self.is_local else maps.of_remote(pid)

    @functools.cached_property
    def table(self) -> Table | None:
        region = self.maps.named(MAPPING_NAME) if self.is_local else None
        table = Table(self.inferior, region.start) if region else None
        # A child of fork has its parent's.
        return table if table and table.pid == self.inferior.pid else None

    def forget_memory(self) -> None:
        """Some of the program has run, so its map and its table are read again."""
        for name in ("maps", "table"):
            vars(self).pop(name, None)

    @functools.cached_property
    def running(self) -> threads.Running:
        return threads.running(self.inferior.pid) if self.is_local else threads.Running()

    def row_at(self, address: int) -> Row | None:
        return self.table.row_at(address) if self.table else None

    @functools.cached_property
    def is_in_kernel(self) -> bool:
        return self.stop.on_device or cuda_gdb.has_device_focus()

    @functools.cached_property
    def is_gpu_visible(self) -> bool:
        """To the debugger, which then also holds the GPU at every stop."""
        return cuda_gdb.sees_a_gpu()

    @property
    def uses_cuda(self) -> bool:
        return self.maps.named("/libcuda.so") is not None

    @property
    def was_preloaded(self) -> bool:
        return self.maps.named("libgpudiff_preload.so") is not None

    def why_no_helper(self) -> str | None:
        if self.is_core:
            return "a core dump cannot run the helper."
        if not self.is_local:
            return "the helper cannot be loaded into a remote program."
        if self.table:
            return (
                None
                if self.table.wait_function
                else f"the helper could not start: {self.table.failure or 'it is still starting'}."
            )
        if self.was_preloaded:
            return "the helper starts when the program first uses CUDA, and it has not yet."
        if not settings.preload():
            return "the helper is switched off: `set gpu-compare preload on`."
        if not self.maps.named("/ld-"):
            return "the program is linked statically, so it takes no library."
        fault = events.preload_faults.get(self.inferior.num)
        return (
            f"the helper was not loaded: {fault}"
            if fault
            else "the program started without the helper, which is loaded when device memory is first needed."
        )
