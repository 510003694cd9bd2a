"""Writes numbers as text that reads back equal."""

from collections.abc import Sequence
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from gpudiff.dtypes import to_numpy
from gpudiff.formats.item import Item
from gpudiff.formats.text.marker import Marker

_BATCH = 1 << 16


def _write(file: BinaryIO, items: Sequence[Item], separator: str) -> None:
    several = len(items) > 1
    for item in items:
        if several or not _shape_is_evident(item.shape):
            file.write(Marker(item.shape, item.name if several else None).line().encode())
        width = item.shape[-1] if len(item.shape) > 1 else 1
        done = 0
        for piece in item.pieces():
            elements = np.frombuffer(piece, to_numpy(item.dtype))
            for start in range(0, elements.size, _BATCH):
                cells = _cells(elements[start : start + _BATCH])
                file.write(_join(cells, separator, width, done % width).encode())
                done += len(cells)


write_csv = partial(_write, separator=",")
write_tsv = partial(_write, separator="\t")
write_txt = partial(_write, separator=" ")


def _shape_is_evident(shape: tuple[int, ...]) -> bool:
    """Vectors and matrices go without a marker, because many CSV readers know no comments."""
    return (len(shape) == 1 and shape[0] > 0) or (len(shape) == 2 and min(shape) > 1)


def _cells(values: NDArray[Any]) -> list[str]:
    """Floats are printed as the doubles they equal, so that any reader in any dtype gets the same value."""
    if values.dtype.kind == "b":
        return ["1" if byte else "0" for byte in values.tobytes()]
    if values.dtype.kind == "c":
        return [f"{value.real}{value.imag:+}j" for value in values.tolist()]
    if "int" not in values.dtype.name:
        with np.errstate(invalid="ignore"):
            values = values.astype(np.float64)
    return list(map(repr, values.tolist()))


def _join(cells: list[str], separator: str, width: int, column: int) -> str:
    """Lays out cells of which the first stands in `column`."""
    parts = [separator] * (2 * len(cells))
    parts[::2] = cells
    row_ends = slice(2 * (width - column) - 1, None, 2 * width)
    parts[row_ends] = ["\n"] * len(parts[row_ends])
    return "".join(parts)
