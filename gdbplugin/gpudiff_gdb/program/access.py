"""The program's memory for one command: locates the operands, then serves the engine's requests for them."""

from __future__ import annotations

import contextlib
import functools

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import Description
from gpudiff_common.protocol.messages import Done, Failure, Message
from gpudiff_common.protocol.peers import Read, Unstage

from .. import bridge
from ..buffer import Buffer
from ..scopes import frame_kept
from . import cuda_gdb, helper, reading, relay, shadows
from .driver import Driver
from .maps import Maps
from .placement import Placement
from .process import Process
from .waiting import NotWaited


class Access:
    """For one command at one stop."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self._not_waited: NotWaited | None = None
        self._spaces: list[str] = []  # For each lease: "host", or the device's address space.
        self._staged: set[str] = set()

    @functools.cached_property
    def _process(self) -> Process:
        return Process()

    @property
    def maps(self) -> Maps:
        return self._process.maps

    def __enter__(self) -> Access:
        self._scope = contextlib.ExitStack()
        self._scope.enter_context(frame_kept())
        self._scope.callback(self._free_staging)
        return self

    def __exit__(self, _kind: object, fault: BaseException | None, _traceback: object) -> None:
        self._scope.close()
        if isinstance(fault, Error) and self._not_waited and self._not_waited.is_fault:
            cause = self._not_waited.reason
            if cause not in str(fault):
                raise Error(
                    f"{cause} {self._not_waited.advice} The memory could not be read after that: {fault}"
                )

    def require_finished_work(self) -> None:
        """For a check that nobody is watching, where a match with a warning would count as a pass."""
        if self._not_waited and self._not_waited.advice:
            raise Error(
                f"not checked, since the GPU's work was not waited for: {self._not_waited.reason} "
                f"{self._not_waited.advice} --no-sync checks the memory as it is."
            )

    def _free_staging(self) -> None:
        if self._staged:
            # The engine was ended before it could. The command's own error is the one to show.
            with contextlib.suppress(Error, gdb.error):
                helper.ask(self._process, Unstage(), helper.QUICK_SECONDS, "running")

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
        row = self._process.row_at(address)
        return row is not None and row.kind == "managed" and self._process.is_gpu_visible

    def locate(self, buffers: list[tuple[str, Buffer]], sync: bool) -> list[Description]:
        """Each with its memory, and the lease that the engine's requests will name."""
        if not buffers:
            return []
        driver = Driver(self._process, self.warnings, self.notes)
        try:
            located = Placement(self._process, driver).locate(buffers, sync)
        finally:
            self._not_waited = driver.not_waited
        descriptions = []
        for buffer, memory in located:
            descriptions.append(buffer.description().replace(memory=memory, lease=f"{len(self._spaces)}/"))
            self._spaces.append("host" if memory.kind == "host" else buffer.space)
        return descriptions

    def serve(self, message: Message, engine: bridge.Connection) -> Message | None:
        """Answers the engine's request for bytes. Gives its next message, if that has been taken too."""
        request = message.request()
        if relay.is_for_helper(message) or not isinstance(request, Read):
            return relay.Relay(self._process, engine, self._staged).carry(message)
        space = self._spaces[int(request.lease.rstrip("/"))]
        reply: Done | Failure = Done()
        try:
            if space == "host":
                reading.read_host(self._process, request)
            else:
                reading.read_device(self._process, space, request)
        except Error as error:
            reply = Failure(error=str(error))
        engine.send(reply, reply_to=message.id)
        return None
