"""Where a kernel's parameters lie, from the ELF file of its code. `cuobjdump -elf` shows the same records."""

from __future__ import annotations

import struct
from typing import Iterator

from .log import Parameter

_HAS_PAYLOAD = 4
_PARAMETER_BANK, _PARAMETER, _LARGE_PARAMETER = 0x0A, 0x17, 0x45


def _section(image: bytes, name: str) -> bytes:
    table, count, names = struct.unpack_from("<40xQ12xHH", image)
    rows = [struct.unpack_from("<I20xQQ", image, table + 64 * index) for index in range(count)]
    wanted = name.encode() + b"\0"
    for name_at, start, size in rows:
        if image.startswith(wanted, rows[names][1] + name_at):
            return image[start : start + size]
    return b""


def _records(info: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + 4 <= len(info):
        form, attribute, size = struct.unpack_from("<BBH", info, at)
        size = size if form == _HAS_PAYLOAD else 0
        yield attribute, info[at + 4 : at + 4 + size]
        at += 4 + size


def parameters_of(image: bytes, symbol: str) -> tuple[int, tuple[Parameter, ...]] | None:
    """Their address in the parameter space, and their layout. None unless the records add up."""
    info = _section(image, f".nv.info.{symbol}")
    start = total = 0
    found = {}
    for attribute, payload in _records(info):
        if attribute == _PARAMETER_BANK:
            start, total = struct.unpack("<4xHH", payload)
        elif attribute in (_PARAMETER, _LARGE_PARAMETER):
            index, offset, word = struct.unpack("<4xHHI", payload)
            found[index] = Parameter(offset, word >> 18 if attribute == _PARAMETER else word & 0xFFFF)
    if not info or sorted(found) != list(range(len(found))):
        return None
    parameters = tuple(found[index] for index in sorted(found))
    end = parameters[-1].offset + parameters[-1].size if parameters else 0
    return (start, parameters) if end == total else None
