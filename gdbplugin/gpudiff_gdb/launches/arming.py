"""Arms observers in the program, and takes their messages. See native/inferior/launches/observer.hpp."""

from __future__ import annotations

import contextlib
import itertools
import math
import struct
from typing import Any, Callable, Dict, TypeVar

import gdb

from gpudiff_common.errors import Error

from ..failures import explain
from ..program import cuda_gdb
from ..scopes import Undo, run
from ..settings import timeout
from ..terminal import announce
from . import availability, log, sites

# Runs inside Breakpoint.stop(), and says whether to stop for the user. An observer that throws is disarmed in
# that process, and its last message is {"failure": TEXT}.
OnMessage = Callable[[Dict[str, Any]], bool]
_T = TypeVar("_T")

_FOREVER = 1e12  # Seconds.

_ids = itertools.count(1)
_armed: dict[int, Armed] = {}
_service: _Service | None = None
_hidden_failures = Undo()


def location_of(number: int) -> str:
    """The function that messages for this breakpoint of the program's pass through."""
    return f"gpudiff_break_{number}"


def quietly(make: Callable[[], _T]) -> _T:
    """Without what gdb prints of a new breakpoint: the name of our function, and that it is pending."""
    made: list[_T] = []
    failures: list[Exception] = []

    def attempt() -> None:
        try:
            made.append(make())
        except Exception as error:
            failures.append(error)

    # Only a command's output can be captured.
    gdb._gpudiff_attempt = attempt  # type: ignore[attr-defined]
    try:
        run("python gdb._gpudiff_attempt()")
    finally:
        del gdb._gpudiff_attempt  # type: ignore[attr-defined]
    if failures:
        raise failures[0]
    return made[0]


class Armed:
    """One observer, in this run of the program and in later ones."""

    def __init__(self, settings: dict[str, Any], on_message: OnMessage) -> None:
        self.settings = {**settings, "id": next(_ids)}
        self.on_message = on_message
        self.is_enabled = True

    def set_enabled(self, is_enabled: bool) -> None:
        """It starts afresh when it is enabled again, if the program has made a call in between."""
        if is_enabled != self.is_enabled:
            self.is_enabled = is_enabled
            _write_settings()

    def disarm(self) -> None:
        if _armed.pop(self.settings["id"], None):
            _write_settings()


def arm(settings: dict[str, Any], on_message: OnMessage) -> Armed:
    """Before `run`, or at a stop. `settings` has the observer's "kind"."""
    global _service
    availability.require_followed()
    if _service is None or not _service.is_valid():
        _service = quietly(_Service)
    _service.enabled = True
    armed = Armed(settings, on_message)
    _armed[armed.settings["id"]] = armed
    try:
        _write_settings()
    except Error:
        armed.disarm()
        raise
    return armed


def reply(answer: object) -> None:
    """To the message that is being handled."""
    found = log.of(gdb.selected_inferior())
    assert found
    found.reply(answer)


def _write_settings() -> None:
    settings = [armed.settings for armed in _armed.values() if armed.is_enabled]
    for inferior in gdb.inferiors():
        found = log.of(inferior)
        with contextlib.suppress(OSError, struct.error):  # The program is ending.
            if found:
                found.set_observers(settings)


def _hide_failures(hide: bool) -> None:
    """Our library learns how many parameters a kernel has by asking for one too many."""
    _hidden_failures.__exit__()
    if hide and cuda_gdb.is_present():
        for name, value in (("cuda api_failures", "hide"), ("cuda driver_logs", "off")):
            with contextlib.suppress(RuntimeError):  # An older cuda-gdb lacks the second.
                _hidden_failures.set(name, value)


def _handle(found: log.Log, message: dict[str, Any]) -> bool:
    if "hide_failures" in message:
        _hide_failures(message["hide_failures"])
    elif "time_limit" in message:
        found.reply(math.ceil(1000 * min(timeout(), _FOREVER)))
    elif "started" in message:
        _write_settings()
        if found.failure and _armed:
            announce(f"gpudiff: launches cannot be followed: {found.failure}.\n")
    elif message["id"] in _armed:
        if "failure" in message:
            found.reply(True)
        return _armed[message["id"]].on_message(message.get("message", message))
    return False


class _Service(gdb.Breakpoint):
    def __init__(self) -> None:
        super().__init__(location_of(0), internal=True)
        self.silent = True

    def stop(self) -> bool:
        try:
            found = log.of(gdb.selected_inferior())
            message = found and found.message()
            return bool(found and message and _handle(found, message))
        except (Exception, KeyboardInterrupt) as error:
            announce(f"gpudiff: {explain(error)}\n")
            return True


def _on_stop(event: gdb.StopEvent) -> None:
    if _service in getattr(event, "breakpoints", ()):
        sites.show_users_frame()


gdb.events.stop.connect(_on_stop)
gdb.events.exited.connect(lambda _: _hide_failures(False))
