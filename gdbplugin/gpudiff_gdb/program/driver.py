"""Asks the program's CUDA driver about its memory, through the helper, where this stop allows it."""

from __future__ import annotations

import functools

from gpudiff_common.errors import Error, NoAnswer, PeerLost
from gpudiff_common.protocol.arrays import MemoryInfo
from gpudiff_common.protocol.messages import R, Request
from gpudiff_common.protocol.peers import Describe, FindSymbol, Memories

from .. import settings
from . import helper, shadows, threads
from .process import Process

# A driver call that takes longer than this is blocked, by a held GPU or a stopped thread.
QUICK_SECONDS = 2.0


class Driver:
    """Adds to `warnings` and `notes` what the report should say of the wait."""

    def __init__(self, process: Process, warnings: list[str], notes: list[str]) -> None:
        self._process, self.warnings, self.notes = process, warnings, notes
        self.gpu_is_idle = False
        self._blocked: str | None = None

    def why_silent(self) -> str | None:
        return self._blocked or self._process.why_no_helper() or self._why_stop_is_silent

    @functools.cached_property
    def _why_stop_is_silent(self) -> str | None:
        return helper.why_silent(self._process)

    def ask(self, request: Request[R]) -> R:
        return helper.ask(self._process, request, min(QUICK_SECONDS, settings.timeout()))

    def address_of(self, label: str, shadow: shadows.Shadow, sync: bool) -> int:
        process = self._process
        try:
            self._load_helper_if_missing()
            fault = self.why_silent()
            resolver = None if fault else shadows.resolver(shadow)
            if not resolver or not process.table:
                raise Error(fault or "the program has no cudaGetSymbolAddress.")
            process.table.set_symbol_resolver(resolver)
            # It may load the variable's module, which waits for the GPU.
            request = FindSymbol(shadow=shadow.start)
            if sync and not self._why_not_wait():
                reply = helper.ask(process, request, settings.timeout(), "if needed")
            else:
                reply = self.ask(request)
        except Error as error:
            raise Error(
                f"{label} is a __device__ or __constant__ variable, and its device address cannot be found: "
                f"{error} Get it with cudaGetSymbolAddress, and compare that pointer."
            ) from None
        return reply.address

    def _load_helper_if_missing(self) -> None:
        process = self._process
        is_missing = (
            process.is_local and process.uses_cuda and not process.table and not process.was_preloaded
        )
        if is_missing and settings.preload() and not helper.runs_by_itself() and not self._why_stop_is_silent:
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
        silent = self.why_silent()
        if silent or not table:
            return silent
        if not table.from_start:
            return "the helper came after the program's start, and waiting might ruin a graph capture."
        if table.captures > 0:
            return "it would ruin the graph capture that is under way."
        if threads.owner(self._process.stop.thread) == "driver":
            return "the stop is inside a stream callback, which that work may be waiting for."
        return None

    def describe(self, addresses: list[int], sync: bool) -> dict[int, MemoryInfo | None]:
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
        unlisted = [address for address in addresses if process.row_at(address) is None]
        if not unlisted or self.why_silent():
            return {}
        try:
            # Under cuda-gdb the driver answers only for an idle GPU, and then at once.
            seconds = 0.3 if self._process.is_gpu_visible else QUICK_SECONDS
            reply = helper.ask(process, Describe(addresses=tuple(unlisted)), seconds)
            return dict(zip(unlisted, reply.memories))
        except Error:
            if not self._process.is_gpu_visible:
                raise
            return {}

    def _describe_after_wait(self, addresses: list[int]) -> dict[int, MemoryInfo | None]:
        limit = settings.timeout()

        def wait(seconds: float) -> Memories:
            request = Describe(addresses=tuple(addresses), wait_ms=int(seconds * 1000))
            return helper.ask(self._process, request, seconds + QUICK_SECONDS, "if needed")

        # A short wait first tells a busy GPU from a helper that cannot run.
        reply = wait(min(limit, 1))
        was_busy = reply.gpu in ("waited", "timed out")
        if reply.gpu == "timed out" and limit > 1:
            reply = wait(limit - 1)
        if reply.gpu == "timed out":
            raise PeerLost(
                f"the GPU's queued work did not finish within {limit:g} s. Add --no-sync to look at the "
                "memory as it is, or raise the limit: set gpu-compare timeout SECONDS"
            )
        if reply.gpu == "capturing":
            self.warnings.append(
                "GPU work may be unfinished: a graph capture began, and waiting would ruin it."
            )
        if was_busy:
            self.notes.append("waited for queued GPU work")
        self.gpu_is_idle = reply.gpu in ("idle", "waited")
        return dict(zip(addresses, reply.memories))
