"""The breakpoint that runs a check and decides whether to stop."""

from __future__ import annotations

import json
from typing import Any, Callable

import gdb

from gpudiff_common.errors import Error

from ..failures import explain
from ..lockstep import Pairing, Partners
from ..program.threads import stop_all_at_hits
from ..terminal import announce
from ..variables import set_variables
from . import motion
from .counter import HitCounter
from .score import Score
from .verdict import Check, Verdict


def _is_in_stub() -> bool:
    """gdb also breaks in the PLT entry of a library's C++ function, which would count each call twice."""
    return (gdb.selected_frame().name() or "").endswith("@plt")


class Watch:
    """Outlives its breakpoint, so that the summary still counts the hits of a deleted one."""

    def __init__(self, location: str, name: str, check: Check, options: dict[str, Any]) -> None:
        self.name, self.check = name, check
        self.keeps_going = bool(options.get("keep_going"))
        self.as_json = bool(options.get("json"))
        self.wants_stop = False
        self.partners: Partners | None = None  # If this run has taken a reference's check.
        self._every = options.get("every", 1)
        self.counter = HitCounter()
        self.breakpoint = self._make_breakpoint(location)
        self.score = Score(self.breakpoint.number, name, location)

    def _make_breakpoint(self, location: str) -> gdb.Breakpoint:
        return _Breakpoint(location, self._at_hit)

    def catch_up(self) -> None:
        """Adds to the score the hits that did not come to the debugger."""

    def before_summary(self) -> None:
        """The program has ended."""

    def end_run(self) -> None:
        self.check.end_run()
        self.partners = None
        self.counter = HitCounter()
        self.score = Score(self.score.number, self.name, self.score.location)

    def _at_hit(self) -> bool:
        hits_before = self.score.hits
        try:
            # gdb looks at the condition and the ignore count only after it has asked us.
            if _is_in_stub() or not self._condition_holds():
                return False
            self.score.begin_hit(self.counter.count())
            verdict = self._check_or_skip()
        except (Exception, KeyboardInterrupt) as error:
            if self.score.hits == hits_before:
                self.score.begin_hit(self.counter.count())
            verdict = Verdict("error", f"ERROR  {explain(error)}")
        self.score.add(verdict)
        if verdict.kind not in ("mismatch", "error"):
            return False
        # Not on a match, which would hide the mismatch of another watch at the same place.
        set_variables(verdict.result)
        stops = verdict.kind == "error" or not self.keeps_going
        self._show(verdict, in_full=stops or self.score.kinds["mismatch"] == 1)
        self.wants_stop |= stops
        return stops

    def _check_or_skip(self) -> Verdict:
        if self.check.depends_on_order or self.partners:
            self.counter.check_order()
        skipping = self.breakpoint.ignore_count > 0 or self.score.hit % self._every != 0
        pairing = Pairing()
        with pairing.at_hit():
            try:
                # The reference has made this step, also if the hit is skipped or its operands cannot be read.
                for name in self.check.reference_names(skipping):
                    pairing.join(name)
                return Verdict("skipped") if skipping else self._check()
            finally:
                self.partners = pairing.partners or self.partners

    def _check(self) -> Verdict:
        return self.check.at_hit(self.score.hit)

    def _condition_holds(self) -> bool:
        condition = self.breakpoint.condition
        try:
            return not condition or bool(gdb.parse_and_eval(condition))
        except gdb.error as error:
            raise Error(f"cannot evaluate the condition '{condition}': {error}") from None

    def _show(self, verdict: Verdict, in_full: bool) -> None:
        event = self.score.event(verdict)
        if self.as_json:
            text = json.dumps({"watch": self.name, "status": verdict.kind, **event.as_json()})
        else:
            title, *report = event.text.splitlines()
            headlines = [line for line in report if line.startswith(("MISMATCH", "NOT FINITE"))]
            text = event.text if in_full else "\n".join([title, *headlines])
        announce(text + "\n")


class _Breakpoint(gdb.Breakpoint):
    def __init__(self, location: str, at_hit: Callable[[], bool]) -> None:
        super().__init__(location)
        self._at_hit = at_hit
        stop_all_at_hits()

    @property
    def stop(self) -> Callable[[], bool]:
        """gdb refuses `condition` on a breakpoint that has this method, so it is absent at the prompt."""
        if not motion.program_runs():
            raise AttributeError("stop")
        return self._at_hit
