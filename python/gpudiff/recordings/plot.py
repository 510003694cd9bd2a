"""`gpudiff compare DIR1 DIR2 --plot FILE.png`: how the error grows over the hits."""

import importlib.util
import math
import os

from gpudiff.errors import Error
from gpudiff.formats import atomic
from gpudiff.formats.messages import about
from gpudiff.recordings.divergence import Comparison

_MOST_IN_LEGEND = 10


def check_writable(path: str, force: bool) -> None:
    """Before the comparison, which may be long."""
    if not path.lower().endswith(".png"):
        raise Error(f"--plot writes a PNG image, so {path} must end in .png.")
    if os.path.lexists(path) and not force:
        raise Error(f"{path} exists. Add --force to replace it.")
    if not importlib.util.find_spec("matplotlib"):
        raise Error("--plot needs matplotlib: pip install 'gpudiff[plot]'")


def write(comparison: Comparison, path: str, force: bool) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(8, 6), layout="constrained")
    errors, counts = figure.subplots(2, sharex=True)
    for series in comparison.series:
        hits = [row["hit"] for row in series.rows]
        # A dollar sign would start a formula, and a leading underscore would hide the label.
        style = {"marker": ".", "label": " " + series.title.replace("$", r"\$")}
        errors.plot(hits, [float(row["absolute"] or math.nan) for row in series.rows], **style)
        counts.plot(
            hits,
            [math.nan if row["mismatches"] is None else row["mismatches"] for row in series.rows],
            **style,
        )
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
    with about(f"cannot write {path}"), atomic.create(path, force=force) as file:
        figure.savefig(file, format="png")
