"""Compares two recordings hit by hit."""

import os
from dataclasses import dataclass, field
from typing import Any

from gpudiff.engine import jobs
from gpudiff.shell_operands import shell_operand
from gpudiff_common import ranks
from gpudiff_common.errors import Error, ShapesDiffer
from gpudiff_common.protocol.jobs import CheckResult
from gpudiff_common.protocol.operands import Operand
from gpudiff_common.recordings.reader import Cursor, Hit, Recording, manifest_of
from gpudiff_common.syntax import requests

# Too costly to do at every hit, so they apply to the first divergence alone.
_DETAILS = ("save", "map", "truth")


@dataclass
class Series:
    """One watch, over the hits that both recordings have."""

    name: str
    rank: int | None
    # Each has "hit", "mismatches", "count", and the largest "absolute" and "relative" error of a mismatch.
    rows: list[dict[str, Any]] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.name if self.rank is None else f"{self.name}, rank {self.rank}"


@dataclass
class Divergence:
    series: Series
    hit: int
    last_match: int | None
    text: str
    report: dict[str, Any] | None


class Comparison:
    def __init__(self, folders: list[str], labels: list[str], options: dict[str, Any]) -> None:
        self.series: list[Series] = []
        # Watches, hits and ranks that only one side has, and hits whose shapes differ.
        self.differences: list[str] = []
        self.warnings: list[str] = []
        self._labels = labels
        self._options = {key: value for key, value in options.items() if key != "plot"}
        # Each rank's first divergence, with how many hits of any watch came before it.
        self._firsts: list[tuple[int, Series, Hit, Hit]] = []
        for rank, pair in self._pairs(folders):
            self._compare_runs(rank, Recording(pair[0]), Recording(pair[1]))
        if not self.differences and not any(series.rows for series in self.series):
            raise Error("neither recording has a hit, so there is nothing to compare. Record them again.")
        self.first = self._first_divergence()

    @property
    def match(self) -> bool:
        return self.first is None and not self.differences

    def _pairs(self, folders: list[str]) -> list[tuple[int | None, list[str]]]:
        present = [[] if manifest_of(folder) else ranks.inside(folder) for folder in folders]
        if not all(present):
            return [(None, folders)]
        for label, own, other in zip(self._labels, present, reversed(present), strict=True):
            self.differences += [f"only {label} has rank {rank}" for rank in own if rank not in other]
        common = [rank for rank in present[0] if rank in present[1]]
        return [(rank, [os.path.join(folder, ranks.name(rank)) for folder in folders]) for rank in common]

    def _compare_runs(self, rank: int | None, actual: Recording, expected: Recording) -> None:
        lasts = [actual.last_hits(), expected.last_hits()]
        by_name = {name: Series(name, rank) for name in lasts[0] | lasts[1]}
        cursors = {name: Cursor(expected, name) for name in lasts[0]}
        has_diverged = False
        for position, hit in enumerate(actual.hits()):
            other = cursors[hit.watch].seek(hit.number)
            if other is None or other.number != hit.number:
                continue
            row = self._row(hit, other)
            by_name[hit.watch].rows.append(row)
            if row["mismatches"] != 0 and not has_diverged:
                has_diverged = True
                self._firsts.append((position, by_name[hit.watch], hit, other))
        self.series += by_name.values()
        for name, series in by_name.items():
            self._note_lengths(series, [last.get(name) for last in lasts], (actual, expected))

    def _note_lengths(
        self, series: Series, lasts: list[int | None], runs: tuple[Recording, Recording]
    ) -> None:
        a, b = self._labels
        if None in lasts:
            self.differences.append(f"only {b if lasts[0] is None else a} has the watch {series.title}")
        elif lasts[0] != lasts[1]:
            self.differences.append(
                f"{series.title}: {a} ends at hit {lasts[0]:,}, and {b} at hit {lasts[1]:,}"
            )
        else:
            for label, run in zip(self._labels, runs, strict=True):
                if alone := sum(1 for _ in run.hits(series.name)) - len(series.rows):
                    self.differences.append(f"{series.title}: only {label} has {alone:,} of the hits")

    def _compare(self, actual: Hit, expected: Hit, options: dict[str, Any]) -> CheckResult | None:
        """None where the shapes differ."""
        labelled = list(zip((actual, expected), self._labels, strict=True))
        sides = [hit.operand(Operand(label=label)) for hit, label in labelled]
        request = requests.comparison(sides, options, shell_operand)
        warnings = [warning for hit, label in labelled for warning in hit.warnings_about(label)]
        try:
            return jobs.compare(request.replace(warnings=tuple(warnings)))
        except ShapesDiffer:
            return None
        except (Error, OSError) as error:
            raise Error(f"hit {actual.number:,} of {actual.watch}: {error}") from None

    def _row(self, actual: Hit, expected: Hit) -> dict[str, Any]:
        row = {"hit": actual.number, "mismatches": None, "count": None, "absolute": None, "relative": None}
        needed = ("truth",) if self._options.get("truth_factor") else ()
        options = {key: it for key, it in self._options.items() if key not in _DETAILS or key in needed}
        result = self._compare(actual, expected, options | {"show": 0, "no_findings": True})
        if result is None:
            return row
        report = result.report
        self.warnings += [warning for warning in result.warnings if warning not in self.warnings]
        return row | {
            "mismatches": result.mismatches,
            "count": report["count"],
            "absolute": report["largest"]["absolute"],
            "relative": report["largest"]["relative"],
        }

    def _first_divergence(self) -> Divergence | None:
        if not self._firsts:
            return None
        _, series, actual, expected = min(self._firsts, key=lambda first: first[0])
        earlier = [row["hit"] for row in series.rows if row["hit"] < actual.number]
        if result := self._compare(actual, expected, self._options):
            text, report = result.text, result.report
        else:
            text, report = f"MISMATCH  the shapes differ: {actual.shape} vs {expected.shape}", None
        return Divergence(series, actual.number, max(earlier, default=None), text, report)
