"""Our library's table inside the program, read as plain memory. Mirrors native/inferior/preload/table.h."""

from __future__ import annotations

import functools
import struct
from typing import NamedTuple

import gdb

from gpudiff_common.errors import Error

MAPPING_NAME = "/memfd:gpudiff-table"
_VERSION = 1
_HEADER = struct.Struct("<IiBBBxiQQQQQ4096s512s512x")
_RESOLVER_OFFSET = 40
_ROW = struct.Struct("<QQQ8x16s64sBBB5x")
_KINDS = ("device", "pool", "vmm", "managed", "pinned")
_FREED, _LIVE, _FREEING = range(3)


class Row(NamedTuple):
    base: int
    size: int
    serial: int
    gpu: bytes
    handle: bytes
    has_handle: int
    kind_number: int
    state: int

    @property
    def kind(self) -> str:
        return _KINDS[self.kind_number]

    @property
    def is_freed(self) -> bool:
        return self.state == _FREED

    @property
    def is_exported(self) -> bool:
        """Memory that is being freed must not be mapped."""
        return bool(self.has_handle) and self.state == _LIVE

    @property
    def gpu_name(self) -> str:
        """As nvidia-smi writes it."""
        text = self.gpu.hex()
        return "-".join(["GPU", text[:8], text[8:12], text[12:16], text[16:20], text[20:]])


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace")


class Table:
    def __init__(self, inferior: gdb.Inferior, address: int) -> None:
        self._inferior, self._address = inferior, address
        fields = _HEADER.unpack(bytes(inferior.read_memory(address, _HEADER.size)))
        version, self.pid, self.from_start, overflowed, self._writing, self.captures = fields[:6]
        if version != _VERSION:
            raise Error("the program holds another version of gpudiff's helper. Run it again.")
        self._rows_used, self.wait_function, self.park_function = fields[6:9]
        self.endpoint, self.failure = _text(fields[11]), _text(fields[12])
        self.is_complete = bool(self.from_start and not overflowed and not self._writing)

    @functools.cached_property
    def rows(self) -> list[Row]:
        if self._writing or not self._rows_used:
            return []
        data = self._inferior.read_memory(self._address + _HEADER.size, self._rows_used * _ROW.size)
        return list(map(Row._make, _ROW.iter_unpack(bytes(data))))

    def row_at(self, address: int) -> Row | None:
        """The live allocation there, or else the last one that was."""
        around = (row for row in self.rows if row.base <= address < row.base + row.size)
        return max(around, key=lambda row: (not row.is_freed, row.serial), default=None)

    def extent_of(self, row: Row) -> tuple[int, int]:
        """Its start and size. An array may cross neighbouring mappings of virtual memory."""
        start, end = row.base, row.base + row.size
        if row.kind == "vmm":
            mappings = [other for other in self.rows if other.kind == "vmm" and not other.is_freed]
            starts = {other.base + other.size: other.base for other in mappings}
            ends = {base: limit for limit, base in starts.items()}
            while start in starts or end in ends:
                start, end = starts.get(start, start), ends.get(end, end)
        return start, end - start

    def set_symbol_resolver(self, function: int) -> None:
        self._inferior.write_memory(self._address + _RESOLVER_OFFSET, struct.pack("<Q", function))
