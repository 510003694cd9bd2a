"""Finds out what memory the operands point to, picks their routes, and serves the engine's requests."""

from __future__ import annotations

import contextlib
import functools

import gdb

from .. import bridge, settings
from ..bridge import Head
from ..buffer import Buffer
from ..errors import Error, NoAnswer, PeerLost
from ..scopes import frame_kept
from . import cuda_gdb, helper, reading, relay, shadows, threads
from .process import Process
from .table import Row

# Spaces whose addresses mean something only to cuda-gdb.
_ON_CHIP = ("shared", "local", "constant", "parameter")
# A driver call that takes longer than this is blocked, by a held GPU or a stopped thread.
_QUICK_SECONDS = 2.0


class Access:
    """For one command at one stop."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self._spaces: list[str] = []  # For each lease: "host", or the device's address space.
        self._staged: set[str] = set()
        self._gpu_is_idle = False
        self._blocked: str | None = None

    @functools.cached_property
    def _process(self) -> Process:
        return Process()

    def __enter__(self) -> Access:
        self._scope = contextlib.ExitStack()
        self._scope.enter_context(frame_kept())
        self._scope.callback(self._free_staging)
        return self

    def __exit__(self, *_: object) -> None:
        self._scope.close()

    def _free_staging(self) -> None:
        if self._staged:
            # The engine was ended before it could. The command's own error is the one to show.
            with contextlib.suppress(Error, gdb.error):
                helper.ask(self._process, {"op": "unstage", "slot": ""}, _QUICK_SECONDS, "running")

    def check_readable(self, address: int, label: str) -> None:
        if gdb.selected_thread() is None or cuda_gdb.has_device_focus():
            return
        region = self._process.maps.at(address)
        if (region and not region.is_host and not self._is_managed(address)) or shadows.around(address):
            raise Error(
                f"'{label}' is stored in device memory, where the debugger would read zeros for it. Give "
                "its value, or a copy on the host."
            )

    def _is_managed(self, address: int) -> bool:
        """cuda-gdb reads these truly."""
        row = self._row_at(address)
        return row is not None and row.kind == "managed" and self._process.is_gpu_visible

    def why_helper_is_silent(self) -> str | None:
        return self._blocked or self._process.why_no_helper() or helper.why_silent(self._process)

    def ask_helper(self, request: Head) -> Head:
        return helper.ask(self._process, request, min(_QUICK_SECONDS, settings.timeout()))

    def routes(self) -> dict[str, str | None]:
        """For each route to device memory, why it is closed at this stop."""
        silent = self.why_helper_is_silent()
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

    def locate(self, buffers: list[tuple[str, Buffer]], sync: bool) -> list[Head]:
        """For each buffer: its "address", its "memory", and the "lease" that the engine's requests will name."""
        if not buffers:
            return []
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
        buffers = [(label, self._at_true_address(label, buffer, sync)) for label, buffer in buffers]
        of_cuda = [buffer.address for _, buffer in buffers if self._is_cudas(buffer)]
        described = self._describe(of_cuda, sync) if of_cuda else {}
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
        places = []
        for label, buffer in buffers:
            memory = self._memory(label, buffer, described)
            places.append({"address": buffer.address, "memory": memory, "lease": f"{len(self._spaces)}/"})
            self._spaces.append("host" if memory["kind"] == "host" else buffer.space)
        return places

    def _row_at(self, address: int) -> Row | None:
        table = self._process.table
        return table.row_at(address) if table else None

    def _is_cudas(self, buffer: Buffer) -> bool:
        """Whether the GPU may be writing there. Pinned memory looks ordinary, but the table knows it."""
        if buffer.space in _ON_CHIP or _is_empty(buffer):
            return False
        row, region = self._row_at(buffer.address), self._process.maps.at(buffer.address)
        return (row is not None and not row.is_freed) or (region is not None and not region.is_host)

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
        start = shadows.known_address(shadow) or self._ask_runtime(label, shadow, sync)
        return buffer._replace(address=start + buffer.address - shadow.start)

    def _ask_runtime(self, label: str, shadow: shadows.Shadow, sync: bool) -> int:
        process = self._process
        try:
            self._load_helper_if_missing()
            fault = self.why_helper_is_silent()
            resolver = None if fault else shadows.resolver(shadow)
            if not resolver or not process.table:
                raise Error(fault or "the program has no cudaGetSymbolAddress.")
            process.table.set_symbol_resolver(resolver)
            # It may load the variable's module, which waits for the GPU.
            request = {"op": "symbol", "shadow": shadow.start}
            if sync and not self._why_not_wait():
                reply = helper.ask(process, request, settings.timeout(), "if needed")
            else:
                reply = self.ask_helper(request)
        except Error as error:
            raise Error(
                f"{label} is a __device__ or __constant__ variable, and its device address cannot be found: "
                f"{error} Get it with cudaGetSymbolAddress, and compare that pointer."
            ) from None
        return int(reply["address"])

    def _load_helper_if_missing(self) -> None:
        process = self._process
        is_missing = (
            process.is_local and process.uses_cuda and not process.table and not process.was_preloaded
        )
        if (
            is_missing
            and settings.preload()
            and not helper.runs_by_itself()
            and not helper.why_silent(process)
        ):
            from . import attach

            try:
                attach.load_helper(process)
            except Error as error:
                if isinstance(error, PeerLost) or not self._process.is_gpu_visible:
                    raise
                self.notes.append(str(error))
            del process.maps, process.table

    def _why_not_wait(self) -> str | None:
        table = self._process.table
        silent = self.why_helper_is_silent()
        if silent or not table:
            return silent
        if not table.from_start:
            return "the helper came after the program's start, and waiting might ruin a graph capture."
        if table.captures > 0:
            return "it would ruin the graph capture that is under way."
        if threads.owner(self._process.stop.thread) == "driver":
            return "the stop is inside a stream callback, which that work may be waiting for."
        return None

    def _describe(self, addresses: list[int], sync: bool) -> dict[int, Head | None]:
        """The driver's word on each address, where it had to be asked and could be."""
        process = self._process
        self._load_helper_if_missing()
        if helper.runs_by_itself():
            self.warnings.append(
                "in non-stop mode other threads keep running, and may change the memory meanwhile."
            )
        if sync and not process.is_in_kernel:
            reason = self._why_not_wait()
            if reason is None:
                try:
                    return self._describe_after_wait(addresses)
                except NoAnswer as error:
                    reason = self._blocked = str(error)
                except PeerLost:
                    raise
                except Error as error:
                    reason = f"the GPU reports a fault ({error})."
            self.warnings.append(f"GPU work may be unfinished, and was not waited for: {reason}")
        unlisted = [address for address in addresses if self._row_at(address) is None]
        if not unlisted or self.why_helper_is_silent():
            return {}
        try:
            # Under cuda-gdb the driver answers only for an idle GPU, and then at once.
            seconds = 0.3 if self._process.is_gpu_visible else _QUICK_SECONDS
            reply = helper.ask(process, {"op": "describe", "addresses": unlisted}, seconds)
            return dict(zip(unlisted, reply["memories"]))
        except Error:
            if not self._process.is_gpu_visible:
                raise
            return {}

    def _describe_after_wait(self, addresses: list[int]) -> dict[int, Head | None]:
        limit = settings.timeout()

        def wait(seconds: float) -> Head:
            request = {"op": "describe", "addresses": addresses, "wait_ms": int(seconds * 1000)}
            return helper.ask(self._process, request, seconds + _QUICK_SECONDS, "if needed")

        # A short wait first tells a busy GPU from a helper that cannot run.
        reply = wait(min(limit, 1))
        was_busy = reply["gpu"] in ("waited", "timed out")
        if reply["gpu"] == "timed out" and limit > 1:
            reply = wait(limit - 1)
        if reply["gpu"] == "timed out":
            raise PeerLost(
                f"the GPU's queued work did not finish within {limit:g} s. Add --no-sync to look at the "
                "memory as it is, "
                "or raise the limit: set gpu-compare timeout SECONDS"
            )
        if reply["gpu"] == "capturing":
            self.warnings.append(
                "GPU work may be unfinished: a graph capture began, and waiting would ruin it."
            )
        if was_busy:
            self.notes.append("waited for queued GPU work")
        self._gpu_is_idle = reply["gpu"] in ("idle", "waited")
        return dict(zip(addresses, reply["memories"]))

    def _memory(self, label: str, buffer: Buffer, described: dict[int, Head | None]) -> Head:
        process, address = self._process, buffer.address
        if _is_empty(buffer):
            return {"kind": "host", "routes": ["debugger"]}
        if buffer.space in _ON_CHIP:
            return self._by_debugger_alone(label, buffer)
        row, known = self._row_at(address), described.get(address)
        host = process.maps.host_range(address)
        if host and not (known and known["kind"] not in ("pinned", "managed")):
            start, end = (row.base, row.base + row.size) if row and not row.is_freed else host
            return {
                "kind": "host",
                "base": start,
                "size": end - start,
                "is_allocation": (start, end) != host or bool(known),
                "name": "the program's mapped memory",
                "routes": ["debugger"],
            }

        # A pool keeps freed memory mapped, so there the table knows better than the driver.
        if row and row.is_freed and (known is None or known["kind"] == row.kind == "pool"):
            if not (row.kind == "pool" and process.is_in_kernel):
                raise Error(
                    f"{label} points to device memory that has been freed ({address:#x}). Compare before it "
                    "is freed."
                )
            self.warnings.append(f"the host has already queued the release of {label}.")
        if known is None and row and address not in described:
            known = self._from_table(row)
        if known is None:
            if address in described:
                raise Error(
                    f"{label} ({address:#x}) points neither to host memory nor to a CUDA allocation. Is it "
                    "initialised?"
                )
            return self._by_debugger_alone(label, buffer)
        if row and row.kind == known["kind"] == "pool":
            known = {**known, "base": row.base, "size": row.size}
        return {**known, "routes": self._usable(known["routes"])}

    def _from_table(self, row: Row) -> Head:
        assert self._process.table
        base, size = self._process.table.extent_of(row)
        routes = ["ipc"] * row.is_exported + ["streamed"]
        return {
            "kind": row.kind,
            "base": base,
            "size": size,
            "is_allocation": True,
            "gpu": row.gpu.hex(),
            "handle": row.handle.hex(),
            "routes": routes,
        }

    def _usable(self, offered: list[str]) -> list[str]:
        # Under cuda-gdb a copy needs the GPU resumed, which would let unfinished kernels run on.
        may_copy = not self.why_helper_is_silent() and (self._gpu_is_idle or not self._process.is_gpu_visible)
        routes = [route for route in offered if route == "ipc" or may_copy] + [
            "debugger"
        ] * self._process.is_gpu_visible
        if not routes:
            raise Error(
                "this device memory can only be read by the helper or by cuda-gdb, and "
                f"{self.why_helper_is_silent()}"
            )
        return routes

    def _by_debugger_alone(self, label: str, buffer: Buffer) -> Head:
        process = self._process
        if not self._process.is_gpu_visible:
            if process.maps.at(buffer.address) and process.uses_cuda:
                raise Error(
                    f"{label} is not host memory, and device memory cannot be read here: "
                    f"{self.why_helper_is_silent()} cuda-gdb can read it without the helper."
                )
            raise Error(
                f"{label} ({buffer.address:#x}) does not point to memory that can be read. Is it "
                "initialised, and not yet freed?"
            )
        if buffer.shape is None:
            self.warnings.append(
                f"the end of {label}'s allocation is not known, so its extent was not checked."
            )
        return {"kind": "device", "routes": ["debugger"]}

    def serve(self, request: Head, engine: bridge.Connection) -> Head | None:
        """Answers the engine's request for bytes. Gives its next message, if that has been taken too."""
        if relay.is_for_helper(request):
            return relay.Relay(self._process, engine, self._staged).carry(request)
        space = self._spaces[int(request["lease"].rstrip("/"))]
        reply = {"reply_to": request["id"]}
        try:
            if space == "host":
                reading.read_host(self._process, request)
            else:
                reading.read_device(self._process, space, request)
        except Error as error:
            reply["error"] = str(error)
        engine.send(reply)
        return None


def _is_empty(buffer: Buffer) -> bool:
    """An empty container may have no memory at all."""
    return buffer.shape is not None and 0 in buffer.shape
