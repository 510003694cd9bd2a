"""Follows the program's signals and exits, and says which of them fail the run."""

from __future__ import annotations

import contextlib
import signal
from typing import Callable

import gdb

from ..scopes import run


def _signal_of(event: gdb.StopEvent) -> str | None:
    if isinstance(event, gdb.SignalEvent):
        return event.stop_signal
    # The event for a SIGTRAP is the same as for the end of a step.
    if not isinstance(event, gdb.BreakpointEvent) and "SIGTRAP" in run("info program"):
        return "SIGTRAP"
    return None


def _is_fatal(name: str) -> bool:
    """Any other goes on to the program, which may handle it. cuda-gdb has its own names for GPU faults."""
    return name in ("SIGINT", "SIGTRAP") or not name.startswith("SIG")


def _name_of(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")


class ExitTracker:
    """The checks may run the program several times, and a later success hides no failure."""

    def __init__(self, is_expected: Callable[[int, str], bool]) -> None:
        self.failures: list[str] = []
        self.must_end = False
        self.exit_code: int | None = None
        self.has_exited = False
        self.has_finished = False
        self._is_expected = is_expected
        self._signal: str | None = None
        self._is_delivered = False
        self._stack = ""
        gdb.events.stop.connect(self._on_stop)
        gdb.events.cont.connect(self._on_resume)
        gdb.events.exited.connect(self._on_exit)

    def _on_stop(self, event: gdb.StopEvent) -> None:
        self._signal, self._is_delivered, self._stack = _signal_of(event), False, ""
        if not self._signal or self._is_expected(gdb.selected_thread().ptid[1], self._signal):
            self._signal = None
            return
        with contextlib.suppress(gdb.error):
            self._stack = run("backtrace 12")
        if _is_fatal(self._signal):
            self.must_end = True
            self._fail(f"the program stopped with {self._signal}.", self._stack)

    def _on_resume(self, _: object) -> None:
        self._is_delivered = True

    def _on_exit(self, event: gdb.ExitedEvent) -> None:
        code, killer = getattr(event, "exit_code", None), gdb.convenience_variable("_exitsignal")
        self.has_exited, self.has_finished = True, code is not None or killer is not None
        self.exit_code = self.exit_code or code
        if code:
            self._fail(f"the program exited with status {code}.")
        elif killer is not None:
            name = _name_of(int(killer))
            self._fail(f"the program was killed by {name}.", self._stack if name == self._signal else "")
        elif self._signal and not self._is_delivered:
            self._fail(f"the program stopped with {self._signal}.", self._stack)
        self._signal = None

    def _fail(self, message: str, stack: str = "") -> None:
        failure = f"{message}\n{stack}".rstrip()
        if failure not in self.failures:
            self.failures.append(failure)
