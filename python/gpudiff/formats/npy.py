"""NumPy's .npy: one array.

NumPy parses and writes the header. The data is moved here, since numpy.load and numpy.save hold all of it.
"""

from collections.abc import Sequence
from typing import IO, BinaryIO

import numpy as np

from gpudiff.formats import npy_header
from gpudiff.formats.atomic import reserve
from gpudiff.formats.item import Item
from gpudiff.formats.limits import PIECE_BYTES, checked_size
from gpudiff.formats.messages import cut_short, refuse_key
from gpudiff.formats.source import scratch, size_of
from gpudiff.formats.stored import Stored, keep


def read(file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
    refuse_key(key)
    return read_stream(file, size_of(file), dtype, (file, 0))


def needs_dtype(file: BinaryIO, key: str | None) -> bool:
    return npy_header.read(file).untyped


def read_stream(stream: IO[bytes], size: int, hint: str | None, place: tuple[BinaryIO, int] | None) -> Stored:
    """Reads a .npy of `size` bytes. `place` is a file and an offset where the same bytes lie, if any."""
    header = npy_header.read(stream)
    dtype = header.dtype_name(hint)
    nbytes = checked_size(header.shape, header.dtype.itemsize)
    spare = size - header.size - nbytes
    if spare < 0:
        raise cut_short(nbytes, size - header.size)
    warnings = []
    if spare:
        warnings.append(f"{spare:,} bytes after the array are ignored; was numpy.save called twice on it?")
    if header.untyped:
        warnings.append(f"the file does not name its dtype; read as {dtype}")

    if place and header.dtype.isnative:
        fd, offset = keep(place[0]), place[1] + header.size
    else:
        fd, offset = _convert(stream, header, nbytes), 0
    return Stored(fd, offset, dtype, header.shape, nbytes, header.strides(), warnings)


def _convert(stream: IO[bytes], header: npy_header.Header, nbytes: int) -> int:
    with scratch(nbytes) as copy:
        for done in range(0, nbytes, PIECE_BYTES):
            wanted = min(PIECE_BYTES, nbytes - done)
            data = stream.read(wanted)
            if len(data) < wanted:
                raise cut_short(nbytes, done + len(data))
            copy.write(data if header.dtype.isnative else np.frombuffer(data, header.dtype).byteswap().data)
        return keep(copy)


def write(file: BinaryIO, items: Sequence[Item]) -> None:
    (item,) = items
    reserve(file, item.nbytes)
    write_stream(file, item)


def write_stream(stream: IO[bytes], item: Item) -> None:
    stream.write(npy_header.encode(item.dtype, item.shape))
    for piece in item.pieces():
        stream.write(piece)
