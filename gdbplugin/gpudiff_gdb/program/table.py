"""Our library's table inside the program, read as plain memory."""

from __future__ import annotations

import ctypes
import functools
import os
import struct
from typing import Iterator, NamedTuple

import gdb

from gpudiff_common.errors import Error

from .table_layout import KINDS, STATES, VERSION, HeaderLayout, RowLayout, TableLayout, bucket

_ROW_SIZE = ctypes.sizeof(RowLayout)
_LINK = struct.Struct("<I")


class Row(NamedTuple):
    base: int
    size: int
    serial: int
    gpu: bytes
    handle: bytes
    has_handle: bool
    kind: str
    state: str

    @property
    def is_freed(self) -> bool:
        return self.state == "freed"

    @property
    def is_exported(self) -> bool:
        """Memory that is being freed must not be mapped."""
        return self.has_handle and self.state == "live"

    @property
    def gpu_name(self) -> str:
        """As nvidia-smi writes it."""
        text = self.gpu.hex()
        return "-".join(["GPU", text[:8], text[8:12], text[12:16], text[16:20], text[20:]])


def _row(raw: RowLayout) -> Row:
    kind, state = KINDS[raw.kind], STATES[raw.state]
    return Row(
        raw.base, raw.size, raw.serial, bytes(raw.gpu), bytes(raw.handle), bool(raw.has_handle), kind, state
    )


class Table:
    def __init__(self, inferior: gdb.Inferior, address: int) -> None:
        self._inferior, self._address = inferior, address
        header = self._header = HeaderLayout.from_buffer_copy(self._read(0, ctypes.sizeof(HeaderLayout)))
        if header.version != VERSION:
            raise Error("the program holds another version of gpudiff's helper. Run it again.")
        self.pid: int = header.pid
        self.from_start = bool(header.from_start)
        self.is_complete = self.from_start and not header.overflowed and not header.writing
        self.knows_every_context = not header.contexts_overflowed
        self.has_pageable_access = bool(header.pageable_access)
        self.captures: int = header.captures
        self.wait_function: int = header.wait_function
        self.park_function: int = header.park_function
        self.endpoint = os.fsdecode(header.endpoint)
        self.endpoint_descriptor: int = header.endpoint_descriptor
        self.failure: str = header.failure.decode(errors="replace")
        self._found: dict[int, Row | None] = {}

    def _read(self, offset: int, size: int) -> bytes:
        return bytes(self._inferior.read_memory(self._address + offset, size))

    @functools.cached_property
    def rows(self) -> list[Row]:
        """All of them, which is slow where there are many."""
        count = 0 if self._header.writing else self._header.rows_used
        data = self._read(TableLayout.rows.offset, count * _ROW_SIZE) if count else b""
        return [_row(RowLayout.from_buffer_copy(data, at)) for at in range(0, len(data), _ROW_SIZE)]

    def _rows_in_bucket(self, index: int) -> Iterator[RowLayout]:
        (link,) = _LINK.unpack(self._read(TableLayout.buckets.offset + index * _LINK.size, _LINK.size))
        seen = {0}
        # Where other threads keep running, a chain may change under us.
        while link not in seen:
            seen.add(link)
            raw = RowLayout.from_buffer_copy(
                self._read(TableLayout.rows.offset + (link - 1) * _ROW_SIZE, _ROW_SIZE)
            )
            yield raw
            link = raw.next

    def _rows_around(self, address: int) -> Iterator[Row]:
        classes = 0 if self._header.writing else self._header.size_classes
        for size_class in (bit for bit in range(64) if classes >> bit & 1):
            for block in (address >> size_class, (address >> size_class) - 1):
                for raw in self._rows_in_bucket(bucket(size_class, block)):
                    if raw.base <= address < raw.base + raw.size:
                        yield _row(raw)

    def row_at(self, address: int) -> Row | None:
        """The newest live allocation there, or else the last one that was."""
        if address not in self._found:
            rows = self._rows_around(address)
            self._found[address] = max(rows, key=lambda row: (not row.is_freed, row.serial), default=None)
        return self._found[address]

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
        place = self._address + HeaderLayout.symbol_resolver.offset
        self._inferior.write_memory(place, struct.pack("<Q", function))
