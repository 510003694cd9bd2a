"""What writing takes: a named array that arrives in pieces."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gpudiff.dtypes import to_numpy
from gpudiff.formats.limits import checked_size
from gpudiff.formats.messages import quote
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
