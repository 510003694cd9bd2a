"""The one fact that we need from a 64-bit ELF file before gdb has read it."""

from __future__ import annotations

import os
import struct

_PT_LOAD, _PT_DYNAMIC = 1, 2
_DT_NEEDED, _DT_STRTAB = 1, 5


def needed_libraries(path: str) -> list[bytes]:
    with open(path, "rb") as file:

        def read(offset: int, size: int) -> bytes:
            return os.pread(file.fileno(), size, offset)

        table, count = struct.unpack("<32xQ16xH", read(0, 58))
        segments = list(struct.iter_unpack("<I4xQQ8xQ16x", read(table, 56 * count)))
        tags = [
            tag
            for kind, offset, _, size in segments
            if kind == _PT_DYNAMIC
            for tag in struct.iter_unpack("<qQ", read(offset, size))
        ]
        names = dict(tags).get(_DT_STRTAB, -1)
        for kind, offset, address, size in segments:
            if kind == _PT_LOAD and address <= names < address + size:
                start = offset + names - address
                return [read(start + at, 256).partition(b"\0")[0] for tag, at in tags if tag == _DT_NEEDED]
    return []
