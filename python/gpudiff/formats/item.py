"""What writing takes: a named array that arrives in pieces."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from gpudiff.dtypes import pack_halves, to_numpy
from gpudiff.formats.limits import checked_size
from gpudiff.formats.messages import quote
from gpudiff_common.dtypes import FOUR_BITS
from gpudiff_common.errors import Error


@dataclass(frozen=True)
class Item:
    name: str
    dtype: str
    shape: tuple[int, ...]
    # Dense row-major little-endian bytes in whole elements. Each is valid until the next is asked for.
    chunks: Iterable[memoryview]

    @property
    def nbytes(self) -> int:
        return checked_size(self.shape, to_numpy(self.dtype).itemsize)

    def packed(self) -> "Item":
        """Its bytes, if it has 4-bit elements: two to a byte, and a last half of zero if one is missing."""
        if self.dtype not in FOUR_BITS:
            return self
        return Item(self.name, "uint8", ((self.nbytes + 1) // 2,), self._packed_pieces())

    def _packed_pieces(self) -> Iterator[memoryview]:
        left = np.empty(0, np.uint8)
        for piece in self.pieces():
            halves = np.concatenate([left, np.frombuffer(piece, np.uint8)])
            halves, left = np.split(halves, [halves.size // 2 * 2])
            yield pack_halves(halves).data
        yield (left & 15).data

    def pieces(self) -> Iterator[memoryview]:
        """The chunks as flat bytes, checked against the size that a header has already promised."""
        total, expected = 0, self.nbytes
        for chunk in self.chunks:
            total += chunk.nbytes
            if total > expected:
                break
            if chunk.nbytes:
                yield chunk.cast("B")
        if total != expected:
            raise Error(
                f"{quote(self.name)} gave {total:,} bytes, but {self.dtype} {self.shape} takes {expected:,}"
            )
