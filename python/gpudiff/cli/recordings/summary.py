"""The text and the JSON of `gpudiff compare DIR1 DIR2`."""

from typing import Any

from gpudiff.cli.recordings.divergence import Comparison, Divergence, Series

_ROWS = 12


def as_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "match": comparison.match,
        "first_divergence": _divergence_json(comparison.first) if comparison.first else None,
        "differences": comparison.differences,
        "watches": [{"name": it.name, "rank": it.rank, "hits": it.rows} for it in comparison.series],
        "warnings": comparison.warnings,
    }


def _divergence_json(first: Divergence) -> dict[str, Any]:
    return {
        "watch": first.series.name,
        "rank": first.series.rank,
        "hit": first.hit,
        "last_match": first.last_match,
        "report": first.report,
    }


def as_text(comparison: Comparison) -> str:
    first, lines = comparison.first, []
    if first:
        last = first.last_match
        matched = f"the last match was hit {last:,}" if last else "no earlier hit matched"
        lines += [f"First divergence: hit {first.hit:,} of {first.series.title}; {matched}", first.text, ""]
    lines += [f"MISMATCH  {difference}" for difference in comparison.differences]
    for series in comparison.series:
        if series.rows:
            lines += _table(series)
    return "\n".join(lines + [f"  warning: {warning}" for warning in comparison.warnings])


def _table(series: Series) -> list[str]:
    wrong = [index for index, row in enumerate(series.rows) if row["mismatches"] != 0]
    if not wrong:
        return [f"MATCH  {series.title}: {len(series.rows):,} of {len(series.rows):,} hits"]
    cells = [("hit", "mismatches", "abs error", "rel error")]
    cells += [_cells(series.rows[index]) for index in _sample(wrong[0], len(series.rows) - 1)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rows = ["    ".join(map(str.rjust, row, widths)).rstrip() for row in cells]
    return [
        f"{series.title}: {len(wrong):,} of {len(series.rows):,} hits differ",
        *(f"  {row}" for row in rows),
    ]


def _sample(first: int, last: int) -> list[int]:
    """The hit before the divergence, then ever wider steps up to the end."""
    span = last - first
    spread = {round(span ** (step / (_ROWS - 1))) for step in range(_ROWS)}
    offsets = range(span + 1) if span <= _ROWS else sorted({0, *spread})
    return [first - 1] * (first > 0) + [first + offset for offset in offsets]


def _cells(row: dict[str, Any]) -> tuple[str, str, str, str]:
    if row["mismatches"] is None:
        return f"{row['hit']:,}", "other shape", "", ""
    absolute, relative = (f"{float(row[key]):.3g}" if row[key] else "-" for key in ("absolute", "relative"))
    return f"{row['hit']:,}", f"{row['mismatches']:,}", absolute, relative
