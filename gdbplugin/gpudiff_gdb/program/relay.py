"""Passes a run of the engine's requests to the helper during one call into the program.

A call that resumes the GPU takes cuda-gdb tens of milliseconds, far longer than staging a piece. The
debugger's main thread is inside that call, so another one carries the messages.
"""

from __future__ import annotations

import itertools
import threading
import time

from .. import bridge, settings
from ..bridge import Head
from ..scopes import start_quietly
from . import helper
from .process import Process

# Past the numbers of ordinary requests.
_wake_numbers = itertools.count(1 << 62)
# After this long without a request, the engine is taken to be busy elsewhere.
_IDLE_MS = 50


def is_for_helper(head: Head) -> bool:
    return head.get("op") in ("stage", "unstage") or head.get("route") == "streamed"


class Relay(threading.Thread):
    """`staged` is kept up to date with the staging buffers that the helper may hold."""

    def __init__(self, process: Process, engine: bridge.Connection, staged: set[str]) -> None:
        super().__init__(daemon=True)
        self._process, self._engine, self._staged = process, engine, staged
        self._helper = helper.connect(process)
        self._wake = next(_wake_numbers)
        self._message: Head | None = None
        self._fault: Exception | None = None
        self._is_over = False

    def carry(self, first: Head) -> Head | None:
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
                self._engine.send({**self._forward(self._message), "reply_to": self._message["id"]})
                self._message = self._engine.receive(_IDLE_MS)
        except Exception as fault:
            self._fault = fault
        self._is_over = True
        # Its answer ends the call at once.
        helper.nudge(self._helper, self._wake)

    def _forward(self, request: Head) -> Head:
        if request["op"] == "stage":
            self._staged.add(request["slot"])
        deadline = time.monotonic() + settings.timeout()
        number = self._helper.send_request({**request, "expires": deadline})
        while time.monotonic() < deadline and not self._is_over:
            reply = self._helper.reply_to(number, _IDLE_MS)
            if reply:
                if request["op"] == "unstage":
                    self._staged.discard(request["slot"])
                return reply
        return {"error": helper.NO_ANSWER, "lost": True}
