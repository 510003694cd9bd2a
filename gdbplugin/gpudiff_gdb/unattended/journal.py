"""The program's own `gpudiff::check` calls, as native/sdk/library/journal.cpp writes them down."""

from __future__ import annotations

import json
from typing import Any

import gdb

from ..watch.score import Score
from ..watch.verdict import Verdict


class Journal:
    def __init__(self, path: str) -> None:
        self.score = Score(None, "gpudiff::check", "")
        self.has_aborted = False
        self._file = open(path, "w+b")  # noqa: SIM115
        # For each thread, the signal that its failed check is about to raise.
        self._announced: dict[int, str | None] = {}
        gdb.execute(f"set environment GPUDIFF_JOURNAL={path}")

    def catch_up(self) -> None:
        for line in self._file:
            if not line.endswith(b"\n"):
                # A child of the program is still writing it.
                self._file.seek(-len(line), 1)
                return
            if line == b"\n":
                self.score.count(Verdict("match"))
            else:
                self._note_failure(json.loads(line))

    def explains(self, thread: int, signal: str) -> bool:
        """Whether a failed check raised it, rather than anything else in the program."""
        self.catch_up()
        if self._announced.get(thread) != signal:
            return False
        del self._announced[thread]
        self.has_aborted |= signal == "SIGABRT"
        return True

    def _note_failure(self, entry: dict[str, Any]) -> None:
        self._announced[entry["thread"]] = entry["signal"]
        if "next_check" in entry:
            self.score.missing_hits = entry["next_check"]
            return
        arrays = entry["verdict"].get("arrays", {}).values()
        reports = [report for report in arrays if "count" in report]
        kind = "mismatch" if arrays and len(reports) == len(arrays) else "error"
        self.score.count(Verdict(kind, entry["text"], reports))
