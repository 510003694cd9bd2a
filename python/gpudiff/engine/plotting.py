"""`--plot FILE.png`: both sides, their errors, and a histogram of those."""

from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from gpudiff.formats import figures
from gpudiff_common.errors import Error

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Picture(TypedDict):
    """The arrays cut into cells, as picture_json() in native/engine/report/json.cpp gives them."""

    shape: list[int]  # Rows and columns of cells.
    cell: list[int]  # Rows and columns of elements in one cell.
    rows: list[str]  # The label of each.
    columns: list[int]
    labels: list[str]  # Of the two sides.
    field: str  # Of a struct, the one that is shown.
    # One for each cell, row by row. None stands for NaN and Inf.
    actual: list[float | None]
    expected: list[float | None]
    errors: list[float | None]
    mismatches: list[int]
    histograms: list[list[int]]  # Of the errors within the tolerance, and of the others.


Grids = dict[str, np.ndarray]

_WRONG, _RIGHT = "#d62728", "#8c8c8c"
_FLOAT32_BIAS = 127


class Plot:
    def __init__(self, path: str, force: bool) -> None:
        figures.check_writable(path, force)
        self._path, self._force = path, force

    def write(self, picture: Picture | None, report: dict[str, Any]) -> list[str]:
        """Gives warnings and raises nothing, so that the report is not lost with the image."""
        if picture is None:
            return [f"{self._path} was not written, as there is nothing to draw."]
        try:
            figures.save(lambda: draw(picture, report), self._path, self._force)
        except Error as error:
            return [str(error)]
        return []


def draw(picture: Picture, report: dict[str, Any]) -> "Figure":
    figure = figures.new_figure((12, 9))
    (actual, expected), (error, histogram) = figure.subplots(2, 2)
    grids = {
        key: np.array(picture[key], dtype=float).reshape(picture["shape"])
        for key in ("actual", "expected", "errors", "mismatches")
    }
    for key in ("actual", "expected"):
        grids[key] = figures.clipped(grids[key])
    is_line = picture["shape"][0] == 1
    if is_line:
        _draw_lines(actual, expected, error, grids, picture)
    else:
        _draw_values(actual, expected, grids)
        _draw_errors(figure, error, grids["errors"], grids["mismatches"] > 0)
        for axes in (actual, expected, error):
            _label_image(axes, picture, len(report["shape"]))
    cell = " x ".join(map(str, picture["cell"][1:] if is_line else picture["cell"]))
    is_reduced = picture["cell"] != [1, 1]
    for axes, side, label in zip((actual, expected), ("actual", "expected"), picture["labels"], strict=True):
        named = side if label == side else f"{side}: {figures.literal(label)}"
        axes.set_title(named + (f" (one of each {cell})" if is_reduced else ""))
    reduction = f" (largest of each {cell})" if is_reduced else ""
    error.set_title(f"absolute error{reduction}; red: mismatch")
    _draw_histogram(histogram, np.array(picture["histograms"], dtype=float))
    field = f"; showing .{figures.literal(picture['field'])}" if picture["field"] else ""
    lines = [f"{report['mismatches']:,} of {report['count']:,} differ{field}"]
    lines += [figures.literal(finding["text"], 120) for finding in report["findings"][:3]]
    figure.suptitle("\n".join(lines))
    return figure


def _draw_lines(actual: "Axes", expected: "Axes", error: "Axes", grids: Grids, picture: Picture) -> None:
    index = np.array(picture["columns"])
    expected.sharey(actual)
    for axes, key in ((actual, "actual"), (expected, "expected"), (error, "errors")):
        axes.plot(index, grids[key][0], ".-" if len(index) < 100 else "-", linewidth=0.8)
        axes.set(xlabel="index", ylabel="absolute error" if axes is error else "value")
    wrong = grids["mismatches"][0] > 0
    error.plot(index[wrong], grids["errors"][0][wrong], ".", color=_WRONG)


def _draw_values(actual: "Axes", expected: "Axes", grids: Grids) -> None:
    from matplotlib import colors

    # One scale for both, from the side that can be trusted.
    values = grids["expected"][np.isfinite(grids["expected"])]
    if values.size == 0 or values.min() == values.max():
        values = np.append(values, grids["actual"][np.isfinite(grids["actual"])])
    scale = colors.Normalize(values.min(), values.max()) if values.size else None
    for axes, key in ((actual, "actual"), (expected, "expected")):
        legend = "" if np.isfinite(grids[key]).all() else " (magenta: NaN, Inf)"
        figures.heat_map(
            axes, grids[key], "magenta", f"value{legend}", norm=scale, aspect="auto", interpolation="nearest"
        )


def _draw_errors(figure: "Figure", axes: "Axes", errors: np.ndarray, wrong: np.ndarray) -> None:
    from matplotlib import colormaps, colors

    for chosen, name, palest, darkest, label in (
        (~wrong, "Greys", 0.1, 0.4, "within tolerance"),
        (wrong, "Reds", 0.4, 1.0, "mismatch"),
    ):
        shown = np.ma.masked_where(~chosen | (errors == 0), errors)
        if shown.count():
            ramp = colors.ListedColormap(colormaps[name](np.linspace(palest, darkest, 64)))
            limits = colors.LogNorm(min(shown.min(), shown.max() / 10), shown.max())
            image = axes.imshow(shown, ramp, limits, aspect="auto", interpolation="nearest")
            figure.colorbar(image, label=label)
    # A NaN has no error to colour it by.
    nonfinite = np.ma.masked_where(~wrong | (errors > 0), errors)
    axes.imshow(nonfinite, colors.ListedColormap(["magenta"]), aspect="auto", interpolation="nearest")
    # A lone cell is too small to see.
    neighbours = sum(np.roll(wrong, step, axis) for step in (-1, 1) for axis in (0, 1))
    rows, columns = np.nonzero(wrong & (neighbours == 0))
    if len(rows) <= 200:
        axes.plot(columns, rows, "s", color=_WRONG, fillstyle="none")


def _label_image(axes: "Axes", picture: Picture, rank: int) -> None:
    height, width = picture["shape"]
    # The margin keeps the frame from covering the outermost cells.
    axes.set_xlim(-0.5 - width / 100, width - 0.5 + width / 100)
    axes.set_ylim(height - 0.5 + height / 100, -0.5 - height / 100)
    for axis, labels in ((axes.xaxis, picture["columns"]), (axes.yaxis, picture["rows"])):
        ticks = np.unique(np.linspace(0, len(labels) - 1, 6).astype(int))
        axis.set_ticks(ticks, [str(labels[tick]) for tick in ticks])
    axes.set(xlabel="column" if rank == 2 else "last axis", ylabel="row" if rank == 2 else "leading axes")


def _draw_histogram(axes: "Axes", counts: np.ndarray) -> None:
    axes.set(title="errors other than 0", xlabel="absolute error", ylabel="elements")
    used = np.flatnonzero(counts.sum(axis=0))
    if used.size == 0:
        axes.text(0.5, 0.5, "no finite error", ha="center", transform=axes.transAxes)
        return
    bins = np.arange(used[0], used[-1] + 1)
    edges = 2.0 ** (np.append(bins, bins[-1] + 1) - _FLOAT32_BIAS)
    for series, colour, label in zip(counts, (_RIGHT, _WRONG), ("within tolerance", "mismatch"), strict=True):
        if series.any():
            axes.stairs(series[bins], edges, fill=True, color=colour, alpha=0.7, label=label)
    axes.set(xscale="log", yscale="log", ylim=(0.5, None))
    axes.legend()
