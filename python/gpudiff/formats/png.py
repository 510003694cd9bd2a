"""A picture of an array: a curve, a heat map or a colour image."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from gpudiff.dtypes import to_numpy
from gpudiff.formats import figures
from gpudiff.formats.item import Item
from gpudiff_common.errors import Error

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_SIDE = 1024
_MAX_POINTS = 8192
_NONFINITE_COLOUR = "red"


def write(file: BinaryIO, items: Sequence[Item]) -> None:
    (item,) = items
    shape = _picture_shape(item.shape)
    figures.render(lambda: _draw(item, shape), file, bbox_inches="tight")


def _draw(item: Item, shape: tuple[int, ...]) -> "Figure":
    limit = _MAX_POINTS if len(shape) == 1 else _MAX_SIDE
    steps = [math.ceil(extent / limit) for extent in shape]
    title = f"{figures.literal(item.name)}  {item.dtype} {item.shape}"
    if item.dtype.startswith("complex"):
        title += ", modulus"
    if max(steps) > 1:
        title += f"\nsampled in steps of {' x '.join(map(str, steps[:2]))}"

    values = _sample(item, shape, steps)
    figure = figures.new_figure((8, 6), dpi=150)
    axes = figure.subplots()
    axes.set_title(title)
    if len(shape) == 1:
        _draw_curve(axes, values, steps[0])
    else:
        _draw_image(axes, values, shape, item.dtype)
    return figure


def _picture_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    if 0 in shape:
        raise Error(f"an empty array of shape {shape} has no picture; write a .npy")
    squeezed = tuple(extent for extent in shape if extent != 1) or (1,)
    if len(squeezed) > 3 or (len(squeezed) == 3 and squeezed[2] not in (3, 4)):
        raise Error(f"a .png shows 1-D, 2-D, HxWx3 or HxWx4 arrays, not {shape}; pick a plane with --slice")
    return squeezed


def _sample(item: Item, shape: tuple[int, ...], steps: list[int]) -> NDArray[np.float64]:
    """Every `steps`-th element, gathered as the chunks pass."""
    grid = np.ix_(*(np.arange(0, extent, step) for extent, step in zip(shape, steps, strict=True)))
    positions = np.asarray(np.ravel_multi_index(grid, shape))
    wanted = positions.ravel()
    values = np.empty(wanted.size)
    start = 0
    for piece in item.pieces():
        elements = np.frombuffer(piece, to_numpy(item.dtype))
        low, high = np.searchsorted(wanted, [start, start + elements.size])
        picked = elements[wanted[low:high] - start]
        values[low:high] = np.abs(picked) if picked.dtype.kind == "c" else picked
        start += elements.size
    values[~np.isfinite(values)] = np.nan
    return figures.clipped(values).reshape(positions.shape)


def _draw_curve(axes: "Axes", values: NDArray[np.float64], step: int) -> None:
    indices = np.arange(values.size) * step
    axes.plot(indices, values, marker=".", markersize=3, linewidth=0.7)
    nonfinite = indices[np.isnan(values)]
    axes.vlines(nonfinite, 0, 1, colors=_NONFINITE_COLOUR, transform=axes.get_xaxis_transform())
    axes.set_xlabel("index")


def _draw_image(axes: "Axes", values: NDArray[np.float64], shape: tuple[int, ...], dtype: str) -> None:
    rows, columns = shape[:2]
    options: dict[str, Any] = {
        "extent": (-0.5, columns - 0.5, rows - 0.5, -0.5),
        "aspect": "equal" if 1 / 4 <= rows / columns <= 4 else "auto",
        "interpolation": "nearest",
    }
    if len(shape) == 3:
        axes.imshow(_colours(values, dtype), **options)
    else:
        figures.heat_map(axes, values, _NONFINITE_COLOUR, **options)
    axes.locator_params(integer=True)
    axes.set(xlabel="column", ylabel="row")


def _colours(values: NDArray[np.float64], dtype: str) -> NDArray[np.float64]:
    """Channels from 0 to 1. The usual range of the dtype is widened to hold every value."""
    from matplotlib.colors import to_rgba

    finite = np.nan_to_num(values)
    low, high = min(finite.min(), 0), max(finite.max(), 255 if dtype == "uint8" else 1)
    colours: NDArray[np.float64] = (finite - low) / (high - low)
    colours[np.isnan(values).any(axis=2)] = to_rgba(_NONFINITE_COLOUR)[: values.shape[2]]
    return colours
