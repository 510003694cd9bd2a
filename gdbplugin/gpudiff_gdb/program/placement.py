"""Finds out what memory a buffer lies in, and which routes lead there."""

from __future__ import annotations

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import MemoryInfo

from ..buffer import Buffer
from . import cuda_gdb, shadows
from .driver import Driver
from .process import Process
from .table import Row

# Spaces whose addresses mean something only to cuda-gdb.
_ON_CHIP = ("shared", "local", "constant", "parameter")


class Placement:
    def __init__(self, process: Process, driver: Driver) -> None:
        self._process, self._driver, self.warnings = process, driver, driver.warnings

    def routes(self) -> dict[str, str | None]:
        """For each route to device memory, why it is closed at this stop."""
        silent = self._driver.why_silent()
        no_gpu = (
            "cuda-gdb sees no GPU in use."
            if cuda_gdb.is_present()
            else "host memory only; device memory needs cuda-gdb."
        )
        return {
            "ipc": None if self._process.table else silent,
            "staged": silent,
            "streamed": silent,
            "debugger": None if self._process.is_gpu_visible else no_gpu,
        }

    def locate(self, buffers: list[tuple[str, Buffer]], sync: bool) -> list[tuple[Buffer, MemoryInfo]]:
        """Each buffer at its true address, and its memory: kind, bounds and routes."""
        process = self._process
        if process.is_in_kernel:
            cause = (
                "has faulted, and is"
                if process.stop.signal not in (None, "SIGINT", "SIGTRAP")
                else "is stopped, and"
            )
            self.warnings.append(
                f"a kernel {cause} unfinished: what it has not written yet holds old values."
            )
        self._warn_of_running_threads()
        buffers = [(label, self._at_true_address(label, buffer, sync)) for label, buffer in buffers]
        of_cuda = [buffer.address for _, buffer in buffers if self._can_gpu_write(buffer)]
        described = self._driver.describe(of_cuda, sync) if of_cuda else {}
        table = process.table
        is_untracked = (
            not table.from_start
            if table
            else process.uses_cuda and not (process.was_preloaded and process.is_local)
        )
        if sync and is_untracked and not of_cuda and not process.is_core:
            self.warnings.append(
                "if this is pinned memory, GPU work may still be writing it: the helper has not followed "
                "the program from its start."
            )
        return [(buffer, self._memory(label, buffer, described)) for label, buffer in buffers]

    def _warn_of_running_threads(self) -> None:
        if gdb.parameter("non-stop"):
            self.warnings.append(
                "in non-stop mode other threads keep running, and may change the memory meanwhile."
            )
        elif self._process.running.user:
            self.warnings.append(
                "other threads keep running during this hit, and may change the memory meanwhile. gdb stops "
                "them if the watch is set before `run`."
            )

    def _can_gpu_write(self, buffer: Buffer) -> bool:
        """Pinned memory looks ordinary, but the table knows it. With HMM, kernels write any memory."""
        if buffer.space in _ON_CHIP or _is_empty(buffer):
            return False
        table, region = self._process.table, self._process.maps.at(buffer.address)
        if region and (not region.is_host or (table and table.from_start and table.has_pageable_access)):
            return True
        row = self._process.row_at(buffer.address)
        return row is not None and not row.is_freed

    def _at_true_address(self, label: str, buffer: Buffer, sync: bool) -> Buffer:
        process = self._process
        if buffer.space == "constant" and buffer.address >> 32:
            return buffer._replace(space="global")  # Not an offset in a bank: it is mapped like any other.
        is_plain = (
            buffer.space == "generic" and not _is_empty(buffer) and process.maps.host_range(buffer.address)
        )
        shadow = shadows.around(buffer.address) if is_plain else None
        if shadow is None:
            return buffer
        start = shadows.known_address(shadow) or self._driver.address_of(label, shadow, sync)
        return buffer._replace(address=start + buffer.address - shadow.start)

    def _memory(self, label: str, buffer: Buffer, described: dict[int, MemoryInfo | None]) -> MemoryInfo:
        process, address = self._process, buffer.address
        if _is_empty(buffer):
            return MemoryInfo(kind="host", routes=("debugger",))
        if buffer.space in _ON_CHIP:
            return self._by_debugger_alone(label, buffer)
        row, known = self._process.row_at(address), described.get(address)
        host = process.maps.host_range(address)
        if host and not (known and known.kind not in ("pinned", "managed")):
            pinned = (row.base, row.base + row.size) if row and not row.is_freed else None
            start, end = pinned or host
            return MemoryInfo(
                kind="host",
                base=start,
                size=end - start,
                is_allocation=pinned is not None,
                name="the program's mapped memory",
                routes=("debugger",),
            )

        # A pool keeps freed memory mapped, so there the table knows better than the driver.
        if row and row.is_freed and (known is None or known.kind == row.kind == "pool"):
            if not (row.kind == "pool" and process.is_in_kernel):
                raise Error(
                    f"{label} points to device memory that has been freed ({address:#x}). Compare before it "
                    "is freed."
                )
            self.warnings.append(f"the host has already queued the release of {label}.")
        if row and row.state == "freed_by_graph":
            self.warnings.append(
                f"a captured graph frees {label}. If that graph has run, the values mean nothing."
            )
        if known is None and row and address not in described:
            known = self._from_table(row)
        if known is None:
            if address in described:
                self._check_is_device_heap(label, address)
            return self._by_debugger_alone(label, buffer)
        if row and row.kind == known.kind == "pool":
            known = known.replace(base=row.base, size=row.size)
        return known.replace(routes=self._usable(known.routes))

    def _check_is_device_heap(self, label: str, address: int) -> None:
        """The driver does not describe what a kernel got from malloc or new, but cuda-gdb can read it."""
        if self._process.is_gpu_visible and cuda_gdb.can_read(address):
            return
        raise Error(
            f"{label} ({address:#x}) points neither to host memory nor to a CUDA allocation. If a kernel got "
            "it from malloc or new, only cuda-gdb can read it. Otherwise, is it initialised?"
        )

    def _from_table(self, row: Row) -> MemoryInfo:
        assert self._process.table
        base, size = self._process.table.extent_of(row)
        routes = ("ipc", "streamed") if row.is_exported else ("streamed",)
        return MemoryInfo(
            kind=row.kind,
            base=base,
            size=size,
            is_allocation=True,
            gpu=row.gpu.hex(),
            handle=row.handle.hex(),
            routes=routes,
        )

    def _usable(self, offered: tuple[str, ...]) -> tuple[str, ...]:
        # Under cuda-gdb a copy needs the GPU resumed, which would let unfinished kernels run on.
        may_copy = not self._driver.why_silent() and (
            self._driver.gpu_is_idle or not self._process.is_gpu_visible
        )
        routes = [route for route in offered if route == "ipc" or may_copy]
        if self._process.is_gpu_visible:
            routes.append("debugger")
        if not routes:
            raise Error(
                "this device memory can only be read by the helper or by cuda-gdb, and "
                f"{self._driver.why_silent()}"
            )
        return tuple(routes)

    def _by_debugger_alone(self, label: str, buffer: Buffer) -> MemoryInfo:
        process = self._process
        if not self._process.is_gpu_visible:
            if process.maps.at(buffer.address) and process.uses_cuda:
                raise Error(
                    f"{label} is not host memory, and device memory cannot be read here: "
                    f"{self._driver.why_silent()} cuda-gdb can read it without the helper."
                )
            raise Error(
                f"{label} ({buffer.address:#x}) does not point to memory that can be read. Is it "
                "initialised, and not yet freed?"
            )
        if buffer.shape is None:
            self.warnings.append(
                f"the end of {label}'s allocation is not known, so its extent was not checked."
            )
        return MemoryInfo(kind="device", routes=("debugger",))


def _is_empty(buffer: Buffer) -> bool:
    """An empty container may have no memory at all."""
    return buffer.shape is not None and 0 in buffer.shape
