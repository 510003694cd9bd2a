"""The debugger's half of `gpudiff run`: loads the checks, runs the program, and writes down what happened."""

from __future__ import annotations

import contextlib
import json
import signal
from typing import Any

import gdb

from .. import observers
from ..commands import explain
from ..errors import Error
from ..scopes import run
from . import script, session
from .score import Score
from .verdict import of_comparison


class _FirstMismatch(Error):
    """Breaks out of a breakpoint's command list, which would otherwise go on to its `continue`."""


class _Run:
    def __init__(self, keep_going: bool) -> None:
        self._keep_going = keep_going
        self._errors: list[str] = []
        self._scores: list[Score] = []
        self._by_hand = Score(None, "gpu-compare", "")
        self._exit_code: int | None = None
        self._has_exited = self._was_cut_short = False
        self._signal: str | None = None
        self._stack = ""
        session.listeners.append(self._scores.extend)
        gdb.events.stop.connect(self._on_stop)
        gdb.events.exited.connect(self._on_exit)

    def _on_stop(self, event: gdb.StopEvent) -> None:
        self._signal = getattr(event, "stop_signal", None)

    def _on_exit(self, event: gdb.ExitedEvent) -> None:
        # The checks may run the program more than once, and a later success must not hide a failure.
        self._has_exited, self._exit_code = True, self._exit_code or getattr(event, "exit_code", None)

    def _observe(self, result: dict[str, Any]) -> None:
        """Commands outside any watch."""
        if "error" in result:
            if not self._was_cut_short:
                self._errors.append(result["error"])
            return
        self._by_hand.hits += 1
        self._by_hand.add(of_comparison(result))
        if result["mismatches"] and not self._keep_going:
            self._was_cut_short = True
            gdb.write(result["text"] + "\n")
            raise _FirstMismatch("the run ends at the first mismatch.")

    def go(self, files: list[str]) -> None:
        try:
            with observers.observing(self._observe):
                for path in files:
                    script.execute(path, script.read_text(path), {"__name__": "__main__", "gdb": gdb})
                self._drive()
        except (Exception, KeyboardInterrupt) as error:
            if not self._was_cut_short:
                message = explain(error)
                self._errors = [earlier for earlier in self._errors if earlier not in message] + [message]
            self._was_cut_short = True
        if gdb.selected_inferior().pid:
            self._was_cut_short = True
            with contextlib.suppress(gdb.error):
                gdb.execute(f"kill inferiors {gdb.selected_inferior().num}")

    def _drive(self) -> None:
        for watch in session.watches:
            watch.keeps_going |= self._keep_going
        if not self._has_exited and not gdb.selected_inferior().pid:
            if not any(point.enabled for point in gdb.breakpoints()):
                raise Error("the checks set no watch and no breakpoint. Add a gpu-watch line.")
            gdb.execute("run")
        while gdb.selected_inferior().pid and not self._must_end():
            gdb.execute("continue")
        if not gdb.selected_inferior().pid and self._exit_code != 0:
            self._errors.append(self._how_it_failed())

    def _must_end(self) -> bool:
        if self._signal:
            self._stack = run("backtrace 12").rstrip()
            # Any other signal goes on to the program, which may handle it.
            if self._signal in ("SIGINT", "SIGTRAP") or not self._signal.startswith("SIG"):
                self._errors.append(f"the program stopped with {self._signal}.\n{self._stack}")
                return True
        for watch in session.watches:
            watch.keeps_going |= self._keep_going
            if watch.wants_stop and (watch.score.kinds["error"] or not watch.keeps_going):
                return True
        return False

    def _how_it_failed(self) -> str:
        if self._exit_code is not None:
            return f"the program exited with status {self._exit_code}."
        number = gdb.convenience_variable("_exitsignal")
        names = {int(known): known.name for known in signal.Signals}
        name = "a signal" if number is None else names.get(int(number), f"signal {number}")
        return f"the program was killed by {name}.\n{self._stack if name == self._signal else ''}".rstrip()

    def results(self) -> dict[str, Any]:
        scores = (self._scores or session.scores()) + [self._by_hand] * bool(self._by_hand.hits)
        if not scores and not self._errors:
            self._errors.append("nothing was checked: no watch was set, and no comparison was made.")
        return {
            "watches": [score.json() for score in scores],
            "errors": self._errors,
            "finished": self._has_exited and not self._was_cut_short,
            "exit_code": self._exit_code,
        }


def main(orders_path: str) -> None:
    """The file holds the orders, and afterwards the results."""
    with open(orders_path) as file:
        orders = json.load(file)
    this_run = _Run(orders["keep_going"])
    try:
        this_run.go(orders["checks"])
    finally:
        with open(orders_path, "w") as file:
            json.dump(this_run.results(), file)
