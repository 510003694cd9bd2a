"""Lockstep for watches: during a hit, `ref:NAME` means the array of the reference's next check.

The reference stays in that check until the hit ends, however often the array is read.
"""

from __future__ import annotations

from typing import ClassVar, Iterable, NamedTuple

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import CheckResult
from gpudiff_common.protocol.lockstep import (
    ArrayOutcome,
    FindNextCheck,
    FinishCheck,
    JoinCheck,
    JoinedCheck,
    ProcessId,
)

from . import engine, references, settings


class Partners(NamedTuple):
    reference: str  # Its socket.
    program: ProcessId
    inferior: int

    def sequel(self) -> str | None:
        """Once the program has ended: says so if the reference goes on to another check."""
        request = FindNextCheck(reference=self.reference, timeout=settings.timeout(), program=self.program)
        return engine.run(request).text


class Pairing:
    """For one hit. An array that was met and not compared is reported to the reference as skipped."""

    current: ClassVar[Pairing | None] = None

    def __init__(self) -> None:
        self.partners: Partners | None = None  # Once a check has been met.
        self._check: JoinedCheck | None = None
        self._outcomes: dict[str, ArrayOutcome] = {}
        self._published: set[str] = set()

    def __enter__(self) -> Pairing:
        self._outer, Pairing.current = Pairing.current, self
        return self

    def __exit__(self, _kind: object, fault: BaseException | None, _traceback: object) -> None:
        Pairing.current = self._outer
        if fault:
            self.note_fault(self._outcomes, fault)
        try:
            self._conclude()
        except Error:
            if not fault:
                raise

    def meet(self, name: str) -> str | None:
        """Says which check the array belongs to, unless the reference only publishes it."""
        if name in self._published:
            return None
        if name not in self._outcomes:
            reply = self._ask_for(name)
            if reply.is_in_later_check:
                self._conclude()
                reply = self._ask_for(name)
            if not reply.program:
                self._published.add(name)
                return None
            self._check, self._outcomes[name] = reply, ArrayOutcome(name=name)
            self.partners = Partners(references.path(), reply.program, gdb.selected_inferior().num)
        assert self._check
        return f"check {self._check.number:,} at {self._check.place}"

    def note(self, names: Iterable[str], result: CheckResult | None, error: str | None = None) -> None:
        """Of an array that is compared several times, the first failure stands."""
        for name in names:
            before = self._outcomes.get(name)
            if before and not (before.error or (before.result and before.result.mismatches)):
                self._outcomes[name] = ArrayOutcome(name=name, result=result, error=error)

    def note_fault(self, names: Iterable[str], fault: BaseException) -> None:
        self.note(names, None, str(fault) or "it was interrupted.")

    def _ask_for(self, name: str) -> JoinedCheck:
        pid, held = gdb.selected_inferior().pid, self._check.ticket if self._check else None
        return engine.run(
            JoinCheck(reference=references.path(), timeout=settings.timeout(), name=name, pid=pid, held=held)
        )

    def _conclude(self) -> None:
        check, outcomes = self._check, tuple(self._outcomes.values())
        self._check, self._outcomes = None, {}
        if check and check.ticket:
            path, timeout = references.path(), settings.timeout()
            engine.run(FinishCheck(reference=path, timeout=timeout, ticket=check.ticket, outcomes=outcomes))
