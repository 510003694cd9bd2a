"""The result of a comparison, as Python sees it."""

import json
from typing import Any


class Report:
    """Has the keys of the JSON report as attributes. Prints as the text report, and is true on a match."""

    match: bool
    count: int
    mismatches: int
    shape: list[int]
    nature: str | None
    reason: str | None
    error: dict[str, float | None] | None
    first: list[dict[str, Any]]
    suspect_count: int
    suspects: list[dict[str, Any]]
    bounds: list[list[int]] | None
    worst: dict[str, Any] | None
    findings: list[dict[str, Any]]
    routes: dict[str, str]
    warnings: list[str]
    notes: list[str]
    hints: list[str]
    both_nan: int
    largest: dict[str, float]
    dtypes: dict[str, str]
    rule: dict[str, Any] | None
    processor: str
    fields: dict[str, int] | None = None
    truth: dict[str, Any] | None = None
    forgiven: dict[str, Any] | None = None
    map: dict[str, Any] | None = None

    def __init__(self, text: str, report: dict[str, Any]) -> None:
        self._text = text
        self._report = report
        vars(self).update(report)

    def to_json(self) -> str:
        return json.dumps(self._report, separators=(",", ":"), ensure_ascii=False)

    def __bool__(self) -> bool:
        return self.match

    def __repr__(self) -> str:
        return self._text
