"""What happened at one watch during one run of the program."""

from __future__ import annotations

from collections import Counter

from gpudiff_common.protocol.runs import FailedHit, WatchStatus, WatchSummary

from .verdict import Verdict

_MOST_WARNINGS = 5


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


class Score:
    """Its size does not depend on the number of hits."""

    def __init__(self, number: int | None, name: str, location: str) -> None:
        self.number, self.name, self.location = number, name, location
        self.hits = 0
        self.hit = 0  # The number of the present one. Each inferior's run counts from 1.
        self.kinds: Counter[str] = Counter()
        self.last_match: int | None = None
        self.missing_hits: str | None = None
        self._first: dict[str, FailedHit] = {}
        self.why_never_hit: str | None = None
        self._warnings: list[str] = []

    def begin_hit(self, number: int) -> None:
        self.hits += 1
        self.hit = number
        if self.last_match and self.last_match >= number:
            self.last_match = None  # It was in another run.

    def add(self, verdict: Verdict) -> None:
        self.kinds[verdict.kind] += 1
        if verdict.kind == "match":
            self.last_match = self.hit
        elif verdict.kind in ("mismatch", "error") and verdict.kind not in self._first:
            self._first[verdict.kind] = self.event(verdict)
        for warning in verdict.warnings:
            self.warn(warning)

    def warn(self, warning: str) -> None:
        if warning not in self._warnings and len(self._warnings) < _MOST_WARNINGS:
            self._warnings.append(warning)

    def count(self, verdict: Verdict) -> None:
        """A new hit, and what it came to."""
        self.begin_hit(self.hits + 1)
        self.add(verdict)

    def event(self, verdict: Verdict) -> FailedHit:
        """A failure at the present hit."""
        if self.last_match:
            before = f"the last match was hit {self.last_match:,}"
        elif self.kinds["recorded"]:
            before = f"{_counted(self.kinds['recorded'], 'hit is', 'hits are')} recorded"
        else:
            before = "no earlier hit matched"
        what = "mismatch" if verdict.kind == "mismatch" else "could not check"
        return FailedHit(
            hit=self.hit,
            last_match=self.last_match,
            text=f"{self._title}: {what} at hit {self.hit:,}; {before}\n{verdict.text}",
            reports=tuple(verdict.reports),
        )

    @property
    def _title(self) -> str:
        return f"gpu-watch {self.number} ({self.name})" if self.number else self.name

    @property
    def status(self) -> WatchStatus:
        if self.kinds["error"]:
            return "error"
        if self.kinds["mismatch"]:
            return "mismatch"
        if not self.hits:
            return "never hit"
        if self.missing_hits:
            return "mismatch"
        return "match" if self.kinds["match"] else "recorded" if self.kinds["recorded"] else "never checked"

    def text(self) -> str:
        place = f"{self._title} at {self.location}" if self.location else self._title
        if not self.hits:
            return f"{place}: never hit, so nothing was checked" + (
                f": {self.why_never_hit}" if self.why_never_hit else ""
            )
        kinds = self.kinds
        parts = [_counted(self.hits, "hit", "hits")]
        if kinds["recorded"]:
            parts.append(f"{kinds['recorded']:,} recorded")
        else:
            parts.append(_counted(kinds["match"], "match", "matches"))
            parts.append(_counted(kinds["mismatch"], "mismatch", "mismatches"))
        if kinds["mismatch"]:
            parts[-1] += f" (the first at hit {self._first['mismatch'].hit:,})"
        if kinds["error"]:
            parts.append(_counted(kinds["error"], "error", "errors"))
        if kinds["skipped"]:
            parts.append(f"{kinds['skipped']:,} skipped")
        remark = "nothing was checked" if self.status == "never checked" else self.missing_hits
        lines = [f"{place}: {', '.join(parts)}" + (f"; {remark}" if remark else "")]
        return "\n".join(lines + [f"  warning: {warning}" for warning in self._warnings])

    def summary(self) -> WatchSummary:
        return WatchSummary(
            number=self.number,
            name=self.name,
            location=self.location,
            status=self.status,
            hits=self.hits,
            matches=self.kinds["match"],
            mismatches=self.kinds["mismatch"],
            recorded=self.kinds["recorded"],
            errors=self.kinds["error"],
            skipped=self.kinds["skipped"],
            last_match=self.last_match,
            first_mismatch=self._first.get("mismatch"),
            first_error=self._first.get("error"),
            warnings=tuple(self._warnings),
            text=self.text(),
        )
