"""Lockstep for watches: during a hit, `ref:NAME` means the array of the reference's next check.

The reference stays in that check until the hit ends, however often the array is read.
"""

from __future__ import annotations

from typing import ClassVar, Iterable, NamedTuple

import gdb

from gpudiff_common.errors import Error

from . import engine, references, settings
from .bridge import Head


class Partners(NamedTuple):
    reference: str  # Its socket.
    watched: tuple[object, ...]  # The program, as the reference knows it.
    inferior: int

    def sequel(self) -> str | None:
        """Once the program has ended: says so if the reference goes on to another check."""
        request = {
            "op": "sequel",
            "reference": self.reference,
            "watched": self.watched,
            "timeout": settings.timeout(),
        }
        text: str | None = engine.run(request)["text"]
        return text


class Pairing:
    """For one hit. An array that was met and not compared is reported to the reference as skipped."""

    current: ClassVar[Pairing | None] = None

    def __init__(self) -> None:
        self.partners: Partners | None = None  # Once a check has been met.
        self._check: Head | None = None
        self._results: dict[str, Head | None] = {}
        self._published: set[str] = set()

    def __enter__(self) -> Pairing:
        self._outer, Pairing.current = Pairing.current, self
        return self

    def __exit__(self, _kind: object, fault: BaseException | None, _traceback: object) -> None:
        Pairing.current = self._outer
        if fault:
            self.note_fault(self._results, fault)
        try:
            self._conclude()
        except Error:
            if not fault:
                raise

    def meet(self, name: str) -> str | None:
        """Says which check the array belongs to, unless the reference only publishes it."""
        if name in self._published:
            return None
        if name not in self._results:
            reply = self._ask_for(name)
            if reply.get("later"):
                self._conclude()
                reply = self._ask_for(name)
            if "ticket" not in reply:
                self._published.add(name)
                return None
            self._check, self._results[name] = reply, None
            self.partners = Partners(references.path(), tuple(reply["watched"]), gdb.selected_inferior().num)
        assert self._check
        return f"check {self._check['number']:,} at {self._check['place']}"

    def note(self, names: Iterable[str], result: Head) -> None:
        """Of an array that is compared several times, the first failure stands."""
        for name in names:
            before = self._results.get(name)
            if name in self._results and not (before and (before.get("mismatches") or "error" in before)):
                self._results[name] = result

    def note_fault(self, names: Iterable[str], fault: BaseException) -> None:
        self.note(names, {"error": str(fault) or "it was interrupted."})

    def _ask_for(self, name: str) -> Head:
        # The program and not the engine is the partner, since the engine may be replaced between two hits.
        held = self._check["ticket"] if self._check else None
        return _run({"op": "meet", "name": name, "held": held, "program": gdb.selected_inferior().pid})

    def _conclude(self) -> None:
        check, results, self._check, self._results = self._check, self._results, None, {}
        if check:
            _run({"op": "conclude", "ticket": check["ticket"], "results": results})


def _run(request: Head) -> Head:
    return engine.run({**request, "reference": references.path(), "timeout": settings.timeout()})
