"""Asks the program's CUDA driver about its memory, through the helper, where this stop allows it."""

from __future__ import annotations

import functools

from gpudiff_common.errors import Error, PeerLost
from gpudiff_common.protocol.arrays import MemoryInfo
from gpudiff_common.protocol.messages import R, Request
from gpudiff_common.protocol.peers import Describe, FindSymbol

from .. import settings
from . import helper, shadows, waiting
from .process import Process


class Driver:
    """Adds to `warnings` and `notes` what the report should say of the wait."""

    def __init__(self, process: Process, warnings: list[str], notes: list[str]) -> None:
        self._process, self.warnings, self.notes = process, warnings, notes
        self.gpu_is_idle = False
        self.not_waited: waiting.NotWaited | None = None

    def why_silent(self) -> str | None:
        if self.not_waited and self.not_waited.is_helper_blocked:
            return self.not_waited.reason
        return self._process.why_no_helper() or self._why_stop_is_silent

    @functools.cached_property
    def _why_stop_is_silent(self) -> str | None:
        return helper.why_silent(self._process)

    def ask(self, request: Request[R]) -> R:
        return helper.ask(self._process, request, min(helper.QUICK_SECONDS, settings.timeout()))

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
            if sync and not self._obstacle() and not waiting.kernel_breakpoints(process):
                outcome = waiting.wait(process, [])
                if isinstance(outcome, waiting.NotWaited):
                    raise Error(outcome.reason)
                reply = helper.ask(process, request, settings.timeout(), "if needed")
                helper.halt_gpu(process)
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
        if (
            is_missing
            and settings.preload()
            and not helper.runs_by_itself(process)
            and not self._why_stop_is_silent
        ):
            from . import attach

            try:
                attach.load_helper(process)
            except Error as error:
                if isinstance(error, PeerLost) or not self._process.is_gpu_visible:
                    raise
                self.notes.append(str(error))
            process.forget_memory()

    def _obstacle(self) -> waiting.NotWaited | None:
        if fault := waiting.earlier_fault(self._process):
            return fault
        silent, table = self.why_silent(), self._process.table
        # A capture is the better reason, since it also says that the memory is not worth checking.
        if silent and not (table and table.captures > 0):
            return waiting.NotWaited(silent)
        return waiting.obstacle(self._process)

    def describe(self, addresses: list[int], sync: bool) -> dict[int, MemoryInfo | None]:
        """The driver's word on each address, where it had to be asked and could be."""
        process = self._process
        self._load_helper_if_missing()
        if sync and not process.is_in_kernel:
            outcome = self._obstacle() or waiting.wait(process, addresses)
            self.notes += [
                f"thread {number} has finished its call to the CUDA driver"
                for number in sorted(process.moved_threads)
            ]
            if isinstance(outcome, waiting.Waited):
                self.gpu_is_idle = True
                self.notes += ["waited for queued GPU work"] * outcome.was_busy
                return dict(zip(addresses, outcome.memories))
            self.not_waited = outcome
            explanation = " ".join(filter(None, [outcome.reason, outcome.advice]))
            self.warnings.append(f"GPU work may be unfinished, and was not waited for: {explanation}")
        unlisted = [address for address in addresses if self._is_unlisted(address)]
        if not unlisted or self.why_silent():
            return {}
        try:
            # Under cuda-gdb the driver answers only for an idle GPU, and then at once.
            seconds = 0.3 if self._process.is_gpu_visible else helper.QUICK_SECONDS
            reply = helper.ask(process, Describe(addresses=tuple(unlisted)), seconds)
            return dict(zip(unlisted, reply.memories))
        except Error:
            if not self._process.is_gpu_visible:
                raise
            return {}

    def _is_unlisted(self, address: int) -> bool:
        """What the table does not follow, such as imported memory, may lie where freed memory was."""
        row = self._process.row_at(address)
        return (row is None or row.is_freed) and not self._process.maps.host_range(address)
