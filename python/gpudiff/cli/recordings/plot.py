"""`gpudiff compare DIR1 DIR2 --plot FILE.png`: how the error grows over the hits."""

import math
from typing import TYPE_CHECKING

from gpudiff.cli.recordings.divergence import Comparison
from gpudiff.formats import figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_IN_LEGEND = 10


def write(comparison: Comparison, path: str, force: bool) -> None:
    figures.save(lambda: _draw(comparison), path, force)


def _draw(comparison: Comparison) -> "Figure":
    from matplotlib.ticker import MaxNLocator

    figure = figures.new_figure((8, 6))
    errors, counts = figure.subplots(2, sharex=True)
    for series in comparison.series:
        hits = [row["hit"] for row in series.rows]
        # A leading underscore would hide the label.
        style = {"marker": ".", "label": " " + figures.literal(series.title, 80)}
        errors.plot(hits, [float(row["absolute"] or math.nan) for row in series.rows], **style)
        wrong = [math.nan if row["mismatches"] is None else row["mismatches"] for row in series.rows]
        counts.plot(hits, wrong, **style)
    if any(row["absolute"] for series in comparison.series for row in series.rows):
        errors.set_yscale("log")
    errors.set_ylabel("largest absolute error of a mismatch")
    counts.set(xlabel="hit", ylabel="mismatches")
    counts.xaxis.set_major_locator(MaxNLocator(integer=True))
    first = comparison.first
    errors.set_title(f"First divergence at hit {first.hit:,}" if first else "No common hit differs")
    if first:
        for axes in (errors, counts):
            axes.axvline(first.hit, color="grey", linestyle=":")
    if 0 < len(comparison.series) <= _MOST_IN_LEGEND:
        counts.legend()
    return figure
