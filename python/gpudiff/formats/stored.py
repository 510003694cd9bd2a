"""What reading yields: where an array lies in an open file."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import BinaryIO

from gpudiff.formats.precision import Precision


@dataclass
class Stored:
    """Little-endian elements in a regular file, for the core to read. Owns `fd`."""

    fd: int
    # Bytes to element 0. Not always a multiple of the element size.
    offset: int
    dtype: str
    # None for raw bytes.
    shape: tuple[int, ...] | None
    # Bytes of the array from `offset` on.
    nbytes: int
    # In bytes. None for dense row-major elements.
    strides: tuple[int, ...] | None = None
    warnings: list[str] = field(default_factory=list)
    # Only for text whose digits are too few to round-trip the dtype.
    precision: Precision | None = None
    # Two 4-bit elements to a byte.
    packed: bool = False

    def close(self) -> None:
        fd, self.fd = self.fd, -1
        if fd >= 0:
            os.close(fd)

    def __enter__(self) -> Stored:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def keep(file: BinaryIO) -> int:
    """A descriptor for a `Stored`, which outlives `file`."""
    file.flush()
    return os.dup(file.fileno())
