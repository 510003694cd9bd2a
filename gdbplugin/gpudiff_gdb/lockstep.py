"""Lockstep for watches: during a hit, `ref:NAME` means the array of the reference's next check.

The reference stays in that check until the hit ends, however often the array is read.
"""

from __future__ import annotations

import contextlib
from typing import Iterable, Iterator, NamedTuple

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import ArrayRequest, CheckResult, Compare
from gpudiff_common.protocol.lockstep import (
    ArrayOutcome,
    FindNextCheck,
    FinishCheck,
    JoinCheck,
    JoinedCheck,
    ProcessId,
)
from gpudiff_common.protocol.messages import R
from gpudiff_common.protocol.operands import reference_names

from . import engine, observers, references, settings


class Partners(NamedTuple):
    reference: str  # Its socket.
    program: ProcessId
    inferior: int

    def find_next_check(self) -> str | None:
        """Once the program has ended: says so if the reference goes on to another check."""
        request = FindNextCheck(reference=self.reference, timeout=settings.timeout(), program=self.program)
        return engine.run(request).text


class _OpenCheck(NamedTuple):
    """A check that was joined and is not finished. An array that is not compared is reported as skipped."""

    joined: JoinedCheck
    outcomes: dict[str, ArrayOutcome]


class Pairing:
    """Pairs one hit with the checks whose arrays it reads. At most one of them is open at a time."""

    def __init__(self) -> None:
        self.partners: Partners | None = None  # Once a check has been joined.
        self._open: _OpenCheck | None = None
        self._only_published: set[str] = set()

    @contextlib.contextmanager
    def at_hit(self) -> Iterator[None]:
        """All jobs in this scope belong to the hit, also those of a script's commands."""
        try:
            with observers.intercepting(self):
                yield
        except BaseException as fault:
            self._note_fault(self._open.outcomes if self._open else (), fault)
            with contextlib.suppress(Error):
                self._finish()
            raise
        self._finish()

    def run(self, request: ArrayRequest[R], proceed: observers.Proceed[R]) -> R:
        names = reference_names(request.operands)
        try:
            checks = sorted(set(filter(None, map(self.join, names))))
            result = proceed(request.replace(notes=(*request.notes, *checks)))
        except BaseException as fault:
            self._note_fault(names, fault)
            raise
        if isinstance(request, Compare) and isinstance(result, CheckResult):
            self._note(names, result)
        return result

    def join(self, name: str) -> str | None:
        """Says which check the array belongs to, unless the reference only publishes it."""
        if name in self._only_published:
            return None
        if not self._open or name not in self._open.outcomes:
            joined = self._ask_to_join(name)
            if joined.state == "in later check":
                self._finish()
                joined = self._ask_to_join(name)
            if joined.state == "only published":
                self._only_published.add(name)
                return None
            earlier = self._open.outcomes if self._open else {}
            self._open = _OpenCheck(joined, {**earlier, name: ArrayOutcome(name=name)})
            self.partners = Partners(references.path(), joined.program, gdb.selected_inferior().num)
        return f"check {self._open.joined.number:,} at {self._open.joined.place}"

    def _note(self, names: Iterable[str], result: CheckResult | None, error: str | None = None) -> None:
        """Of an array that is compared several times, the first failure stands."""
        outcomes = self._open.outcomes if self._open else {}
        for name in names:
            before = outcomes.get(name)
            if before and not (before.error or (before.result and before.result.mismatches)):
                outcomes[name] = ArrayOutcome(name=name, result=result, error=error)

    def _note_fault(self, names: Iterable[str], fault: BaseException) -> None:
        self._note(names, None, str(fault) or "it was interrupted.")

    def _ask_to_join(self, name: str) -> JoinedCheck:
        pid, held = gdb.selected_inferior().pid, self._open.joined.ticket if self._open else None
        return engine.run(
            JoinCheck(reference=references.path(), timeout=settings.timeout(), name=name, pid=pid, held=held)
        )

    def _finish(self) -> None:
        check, self._open = self._open, None
        if check:
            path, ticket, outcomes = references.path(), check.joined.ticket, tuple(check.outcomes.values())
            assert ticket
            engine.run(
                FinishCheck(reference=path, timeout=settings.timeout(), ticket=ticket, outcomes=outcomes)
            )
