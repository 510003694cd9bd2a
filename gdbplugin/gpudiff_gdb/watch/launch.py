"""A watch whose hits are the launches of a kernel."""

from __future__ import annotations

import contextlib
import os
import struct
import tempfile
from typing import Any

import gdb

from gpudiff_common.errors import Error

from ..launches import arming, current, display, sites
from ..launches.trap import Choice, Trap
from ..program import events
from ..snapshots import path_of
from ..terminal import announce
from .breakpoint import Watch
from .verdict import Check, Verdict

# As in native/inferior/launches/watch.cpp: is_current, hits, matches and last_match.
_COUNTERS = struct.Struct("<4Q")
_watches: list[LaunchWatch] = []


class LaunchWatch(Watch):
    """The program counts by itself the hits that are skipped or surely match; see local.py."""

    def __init__(
        self, kernel: str, name: str, check: Check, options: dict[str, Any], saves_inputs: bool
    ) -> None:
        self._kernel, self._saves_inputs = kernel, saves_inputs
        self._counters = tempfile.TemporaryFile()  # noqa: SIM115
        self._write_counters(False, 0)
        self._has_matched = False
        super().__init__(f"launches of {kernel}", name, check, options)
        _watches[:] = [*(it for it in _watches if it.breakpoint.is_valid()), self]

    def _make_breakpoint(self, location: str) -> gdb.Breakpoint:
        make = super()._make_breakpoint
        self._trap = Trap(
            Choice(self._kernel), make, kind="watch", when="after", saves_inputs=self._saves_inputs
        )
        self._trap.on_missed = self._on_missed
        return self._trap.breakpoint

    def _write_counters(self, is_current: bool, hits: int) -> None:
        os.pwrite(self._counters.fileno(), _COUNTERS.pack(is_current, hits, 0, 0), 0)
        self._counted = (hits, 0)

    def expire(self) -> None:
        """The next hit comes to the debugger."""
        os.pwrite(self._counters.fileno(), bytes(8), 0)

    def catch_up(self) -> None:
        _, hits, matches, last_match = _COUNTERS.unpack(os.pread(self._counters.fileno(), _COUNTERS.size, 0))
        new_hits, new_matches = hits - self._counted[0], matches - self._counted[1]
        self._counted = (hits, matches)
        if not new_hits:
            return
        self.counter.add(new_hits)
        self.score.hits += new_hits
        self.score.hit = hits
        self.score.kinds.update(match=new_matches, skipped=new_hits - new_matches)
        self.score.last_match = last_match or self.score.last_match

    def before_summary(self) -> None:
        reason = self._trap.end_run()
        if reason and not self.score.hits:
            self.score.why_never_hit = reason

    def end_run(self) -> None:
        super().end_run()
        self._write_counters(False, 0)

    def _at_hit(self) -> bool:
        self.catch_up()
        self._write_counters(False, self.score.hit)
        self._has_matched = False
        with contextlib.suppress(gdb.error):
            sites.users_frame().select()
        stops = super()._at_hit()
        with contextlib.suppress(Error, gdb.error, OSError):  # Then the next hit comes here too.
            self._delegate()
        return stops

    def _check_or_skip(self) -> Verdict:
        verdict = super()._check_or_skip()
        self._has_matched = verdict.kind == "match"
        if verdict.kind != "mismatch":
            return verdict
        return verdict._replace(text=f"{display.headline(current.at_this_stop().launch)}\n{verdict.text}")

    def _check(self) -> Verdict:
        failure = display.failure_at_this_stop()
        if failure:
            raise Error(failure)
        return super()._check()

    def _delegate(self) -> None:
        point = self.breakpoint
        if (
            point.condition
            or point.ignore_count
            or self.check.reference_names(True)
            or len(gdb.inferiors()) > 1
        ):
            return
        local = self.check.local_form(self.score.hit) if self._has_matched else None
        self._write_counters(True, self.score.hit)
        arming.reply({"counters": path_of(self._counters), "every": self._every, "check": local})

    def _on_missed(self, reason: str, count: int) -> bool:
        if not count:
            self.score.warn(f"launches may have gone unchecked: {reason}.")
            return False
        self.catch_up()
        verdict = Verdict("error", f"ERROR  {self._kernel} could not be checked: {reason}.")
        for _ in range(count):
            self.score.begin_hit(self.counter.count())
            self.score.add(verdict)
        self._write_counters(False, self.score.hit)
        self._show(verdict, in_full=True)
        self.wants_stop = True
        return True

    def show_stop(self) -> None:
        announce(display.python_line())
        sites.show_users_frame()


def _on_stop(event: gdb.StopEvent) -> None:
    if events.is_in_our_call():
        return
    for watch in _watches:
        watch.expire()
    hit = [watch for watch in _watches if watch.breakpoint in getattr(event, "breakpoints", ())]
    if hit:
        hit[0].show_stop()


gdb.events.stop.connect(_on_stop)
