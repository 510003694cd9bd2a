"""What a check is, and what it says of one hit."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from gpudiff_common.protocol.jobs import CheckResult


class Verdict(NamedTuple):
    kind: str  # "match", "mismatch", "recorded" or "error". "skipped" where a script compared nothing.
    text: str = ""
    reports: Sequence[dict[str, Any]] = ()  # As --json gives them.
    warnings: Sequence[str] = ()
    result: CheckResult | None = None  # For $gpu_mismatches and $gpu_first.


def of_result(result: CheckResult) -> Verdict:
    kind = "mismatch" if result.mismatches else "match"
    return Verdict(kind, result.text, [result.report], result.warnings, result)


class Check:
    # Whether a hit's number says what it is compared with.
    depends_on_order = False

    def at_hit(self, number: int) -> Verdict:
        raise NotImplementedError

    def reference_names(self, skipping: bool) -> list[str]:
        """The arrays of a reference's check that this hit takes, whatever else happens."""
        return []

    def local_form(self, number: int) -> dict[str, Any] | None:
        """After a match at a launch: how the program can make this check by itself, if it can."""
        return None

    def at_exit(self, hits: int) -> str | None:
        """What is wrong with a program that ends after so many hits."""
        return None

    def end_run(self) -> None:
        """The next hit is the first of a new run."""
