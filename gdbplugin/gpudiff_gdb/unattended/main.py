"""Loads the checks, runs the program, and writes down what happened."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import signal

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import CheckResult
from gpudiff_common.protocol.messages import Failure
from gpudiff_common.protocol.records import decode, dumps
from gpudiff_common.protocol.runs import RunRequest, RunResult

from .. import observers
from ..failures import explain
from ..program.threads import stop_all_at_hits
from ..scopes import Undo
from ..watch import session, sourcing
from ..watch.score import Score
from ..watch.verdict import of_result
from .exit_status import ExitTracker
from .journal import Journal


class _FirstMismatch(Error):
    """Breaks out of a breakpoint's command list, which would otherwise go on to its `continue`."""


def _resume() -> None:
    try:
        if not gdb.selected_inferior().pid:
            gdb.execute(f"inferior {session.processes()[0].num}")
        gdb.execute("continue")
    except gdb.error as error:
        if len(gdb.inferiors()) == 1 or os.strerror(errno.ESRCH) not in str(error):
            raise
        raise Error(
            "two processes ended at once, and gdb lost the status of one. Follow only one side of a fork."
        ) from None


def _unmade_comparisons() -> list[str]:
    """As with a watch, a place that is never reached must not pass."""
    watched = [watch.breakpoint for watch in session.watches]
    return [
        f"breakpoint {point.number} at {point.location} was never hit, so its gpu-compare checked nothing."
        for point in gdb.breakpoints()
        if "gpu-compare" in (point.commands or "") and not point.hit_count and point not in watched
    ]


class _Run:
    def __init__(self, keep_going: bool, journal: Journal) -> None:
        self._keep_going = keep_going
        self._journal = journal
        self._exit = ExitTracker(journal.explains)
        self._errors: list[str] = []
        self._scores: list[Score] = []
        self._by_hand = Score(None, "gpu-compare", "")
        self._was_cut_short = False
        session.listeners.append(self._scores.extend)

    def go(self, files: tuple[str, ...]) -> None:
        # Resuming threads one by one, gdb may also fail on a program that exits meanwhile.
        stop_all_at_hits()
        try:
            with observers.observing(self._observe), sourcing.noting_python_failures(self._add_error):
                for path in files:
                    sourcing.execute(path, sourcing.read_text(path), {"__name__": "__main__", "gdb": gdb})
                self._drive()
        except (Exception, KeyboardInterrupt) as error:
            self._add_error(explain(error))
            self._was_cut_short = True
        for inferior in session.processes():
            self._was_cut_short = True
            with contextlib.suppress(gdb.error):
                gdb.execute(f"kill inferiors {inferior.num}")

    def _observe(self, result: CheckResult | Failure) -> None:
        """Commands outside any watch."""
        if isinstance(result, Failure):
            self._add_error(result.error)
            return
        self._by_hand.count(of_result(result))
        if result.mismatches and not self._keep_going:
            self._was_cut_short = True
            gdb.write(result.text + "\n")
            raise _FirstMismatch("the run ends at the first mismatch.")

    def _add_error(self, message: str) -> None:
        """One failure is told again by each level that it leaves, with more about its place."""
        if not self._was_cut_short:
            self._errors = [earlier for earlier in self._errors if earlier not in message] + [message]

    def _drive(self) -> None:
        if not self._must_end() and not self._exit.has_exited and not session.processes():
            gdb.execute("run")
        while session.processes() and not self._must_end():
            _resume()
        if session.processes() or self._errors or self._was_cut_short:
            return
        if not self._exit.has_finished:
            raise Error("the checks killed or detached the program. Let it run to its end.")
        if not self._exit.failures:
            self._errors += _unmade_comparisons()

    def _must_end(self) -> bool:
        for watch in session.watches:
            watch.keeps_going |= self._keep_going
        self._journal.catch_up()
        own = self._journal.score.kinds
        return bool(
            self._was_cut_short
            or self._errors
            or self._exit.must_end
            or self._journal.has_aborted
            or own["error"]
            or (own["mismatch"] and not self._keep_going)
            or any(
                it.wants_stop and (it.score.kinds["error"] or not it.keeps_going) for it in session.watches
            )
        )

    def result(self) -> RunResult:
        self._journal.catch_up()
        others = [score for score in (self._by_hand, self._journal.score) if score.hits]
        scores = (self._scores or session.scores()) + others
        errors = self._errors + self._exit.failures
        if not scores and not errors:
            errors = [
                "nothing was checked: no watch was set, and no comparison was made. Add a gpu-watch line."
            ]
        return RunResult(
            watches=tuple(score.summary() for score in scores),
            errors=tuple(errors),
            finished=self._exit.has_finished and not self._was_cut_short,
            exit_code=self._exit.exit_code,
        )


def run(folder: str) -> None:
    """Reads request.json in that folder, and leaves result.json there."""
    with open(os.path.join(folder, "request.json")) as file:
        request = decode(RunRequest, json.load(file))
    # gdb would quit without the result. `gpudiff run` gets these signals too, and then interrupts us.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
        signal.siginterrupt(number, False)
    this_run = _Run(request.keep_going, Journal(os.path.join(folder, "journal")))

    def write_result() -> None:
        with open(os.path.join(folder, "result.json"), "w") as file:
            file.write(dumps(this_run.result()))

    with Undo() as afterwards:
        afterwards.add(write_result)
        this_run.go(request.checks)
