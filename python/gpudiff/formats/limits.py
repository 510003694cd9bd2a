"""The bounds that keep memory small whatever a file claims."""

import math

from gpudiff_common.errors import Error

MAX_RANK = 32
MAX_NPY_HEADER = 64 << 10
# The list of arrays in a .safetensors or .npz file: room for over 100,000 of them.
MAX_INDEX = 16 << 20
MAX_NESTING = 32
# Entries of containers that a file names more than once. A few such containers can stand for billions.
MAX_REPEATED = 1_000_000
PIECE_BYTES = 8 << 20


def checked_size(shape: tuple[int, ...], itemsize: int) -> int:
    """The bytes of a dense array, for a shape that is within the limits."""
    if len(shape) > MAX_RANK:
        raise Error(f"the array has {len(shape)} axes and the limit is {MAX_RANK}; reshape it")
    if any(type(extent) is not int or extent < 0 for extent in shape):
        raise Error(f"the shape {shape} is not valid: extents are whole numbers from 0")
    # Zero extents are left out because the strides of an empty array must fit 64 bits too.
    if math.prod(filter(None, shape)) * itemsize >= 1 << 63:
        raise Error("the shape is not valid: it needs more than 2^63 bytes")
    return math.prod(shape) * itemsize


def column_major_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple(checked_size(shape[:axis], itemsize) for axis in range(len(shape)))
