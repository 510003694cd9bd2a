"""Copies what a library has decoded into a scratch file, a piece at a time."""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpudiff.dtypes import to_numpy
from gpudiff.formats.limits import PIECE_BYTES, checked_size
from gpudiff.formats.source import scratch
from gpudiff.formats.stored import Stored, keep


def copy_pieces(pieces: Iterable[ArrayLike], dtype: str, shape: tuple[int, ...]) -> Stored:
    """The pieces are the elements in row-major order."""
    nbytes = checked_size(shape, to_numpy(dtype).itemsize)
    with scratch(nbytes) as copy:
        for piece in pieces:
            copy.write(np.ascontiguousarray(piece, to_numpy(dtype)).reshape(-1).view(np.uint8).data)
        return Stored(keep(copy), 0, dtype, shape, nbytes)


def pieces_of(array: Any) -> Iterator[Any]:
    """Of anything that is sliced as a NumPy array is."""
    shape, itemsize = array.shape, array.dtype.itemsize
    if math.prod(shape) * itemsize <= PIECE_BYTES:
        yield array[()]
        return
    steps = [PIECE_BYTES // (math.prod(shape[axis + 1 :]) * itemsize) for axis in range(len(shape))]
    axis, step = next((axis, step) for axis, step in enumerate(steps) if step)
    for *outer, start in product(*map(range, shape[:axis]), range(0, shape[axis], step)):
        yield array[(*outer, slice(start, start + step))]
