"""Raw bytes: little-endian elements and nothing else."""

from collections.abc import Sequence
from typing import BinaryIO

from gpudiff.dtypes import to_numpy
from gpudiff.formats.atomic import reserve
from gpudiff.formats.item import Item
from gpudiff.formats.messages import refuse_key
from gpudiff.formats.source import size_of
from gpudiff.formats.stored import Stored, keep
from gpudiff_common.dtypes import FOUR_BITS
from gpudiff_common.errors import Error


def needs_dtype(file: BinaryIO, key: str | None) -> bool:
    return True


def read(file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
    refuse_key(key)
    if dtype is None:
        raise Error("raw bytes have no dtype; give one with --dtype (--ref-dtype for EXPECTED)")
    size, itemsize = size_of(file), to_numpy(dtype).itemsize
    if size % itemsize:
        raise Error(
            f"its {size:,} bytes are not a whole number of {itemsize}-byte {dtype} elements; "
            "check the dtype, and whether the file is cut short"
        )
    return Stored(keep(file), 0, dtype, None, size, packed=dtype in FOUR_BITS)


def write(file: BinaryIO, items: Sequence[Item]) -> None:
    (item,) = map(Item.packed, items)
    reserve(file, item.nbytes)
    for piece in item.pieces():
        file.write(piece)
