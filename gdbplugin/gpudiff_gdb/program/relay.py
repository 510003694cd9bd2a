"""Passes a run of the engine's requests to the helper during one call into the program.

A call that resumes the GPU takes cuda-gdb tens of milliseconds, far longer than staging a piece. The
debugger's main thread is inside that call, so another one carries the messages.
"""

from __future__ import annotations

import itertools
import threading
import time

from gpudiff_common.errors import Error
from gpudiff_common.protocol.messages import Failure, Message, Request
from gpudiff_common.protocol.peers import Read, Stage, Unstage
from gpudiff_common.protocol.records import Record

from .. import bridge, settings
from ..scopes import start_quietly
from . import helper
from .process import Process

# Past the numbers of ordinary requests.
_wake_numbers = itertools.count(1 << 62)
# After this long without a request, the engine is taken to be busy elsewhere.
_IDLE_MS = 50


def is_for_helper(message: Message) -> bool:
    request = None if message.id is None else message.request()
    return isinstance(request, (Stage, Unstage)) or (
        isinstance(request, Read) and request.route == "streamed"
    )


class Relay(threading.Thread):
    """`staged` is kept up to date with the staging buffers that the helper may hold."""

    def __init__(self, process: Process, engine: bridge.Connection, staged: set[str]) -> None:
        super().__init__(daemon=True)
        self._process, self._engine, self._staged = process, engine, staged
        self._helper = helper.connect(process)
        self._wake = next(_wake_numbers)
        self._message: Message | None = None
        self._fault: Exception | None = None
        self._is_over = False

    def carry(self, first: Message) -> Message | None:
        """Gives the engine's first message that was not for the helper, if one came."""
        self._message = first
        start_quietly(self)
        try:
            helper.run_until(self._process, lambda _: self._is_over, self._wake, "running")
        finally:
            self._is_over = True
            self.join()
        if self._fault:
            raise self._fault
        return self._message

    def run(self) -> None:
        try:
            while self._message and is_for_helper(self._message) and not self._is_over:
                self._engine.send(self._forward(self._message.request()), reply_to=self._message.id)
                self._message = self._engine.receive(_IDLE_MS)
        except Exception as fault:
            self._fault = fault
        self._is_over = True
        # Its answer ends the call at once.
        helper.nudge(self._helper, self._wake)

    def _forward(self, request: Request[Record]) -> Record:
        if isinstance(request, Stage):
            self._staged.add(request.slot)
        deadline = time.monotonic() + settings.timeout()
        number = self._helper.send_request(request, expires=deadline)
        while time.monotonic() < deadline and not self._is_over:
            reply = self._helper.reply_to(number, _IDLE_MS)
            if reply:
                if isinstance(request, Unstage):
                    self._staged.discard(request.slot)
                try:
                    return reply.result_of(request)
                except Error as error:
                    return Failure.of(error)
        return Failure(error=helper.NO_ANSWER, lost=True)
