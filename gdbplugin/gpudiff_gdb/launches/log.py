"""The program's log of launches, read as plain memory. Mirrors native/inferior/launches/log.hpp."""

from __future__ import annotations

import contextlib
import json
import os
import struct
from typing import Any, Iterator, NamedTuple

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.records import dumps

from ..program import events

BREAKPOINTS = 64
LAUNCHES_KEPT = 4096
_MAPPING_NAME = b"/memfd:gpudiff-launches"
_VERSION = 1
_MAIL_BYTES = _ARGUMENT_BYTES = 1 << 20
_HEADER = struct.Struct("<Ii10Q256s")
_LAUNCH = struct.Struct("<7Q8IiI")
_ALLOCATION = struct.Struct("<8Q")
_GENERATION_AT, _SETTINGS_SIZE_AT, _REPLY_SIZE_AT = 64, 72, 80
_SETTINGS_AT = _HEADER.size
_REPLY_AT = _SETTINGS_AT + _MAIL_BYTES
_LAUNCHES_AT = _REPLY_AT + _MAIL_BYTES
_ARGUMENTS_AT = _LAUNCHES_AT + LAUNCHES_KEPT * _LAUNCH.size
_ALLOCATIONS_AT = _ARGUMENTS_AT + _ARGUMENT_BYTES


class Parameter(NamedTuple):
    offset: int
    size: int
    type: str | None = None  # As the kernel's mangled name has it.


class Kernel(NamedTuple):
    name: str
    symbol: str
    signature: str
    parameters: tuple[Parameter, ...] | None


class Site(NamedTuple):
    return_addresses: tuple[int, ...]
    python: tuple[str, int] | None


class Launch(NamedTuple):
    kernel: Kernel
    arguments: bytes | None  # Laid out as the kernel's parameters say. None if they were not kept.
    # Inside a kernel the rest is unknown, unless the launch can be told from the others in the log.
    number: int | None = None
    call: int | None = None
    site: Site = Site((), None)
    grid: tuple[int, ...] = ()
    block: tuple[int, ...] = ()
    stream: int = 0
    error: int = 0
    in_graph: bool = False


class Allocation(NamedTuple):
    base: int
    size: int
    number: int
    site: Site
    last_launch: int | None
    last_kernel: str | None


class _Header(NamedTuple):
    version: int
    pid: int
    launches: int
    transfers: int
    argument_bytes: int
    allocation_rows: int
    observed_launch: int
    message_at: int
    message_size: int
    generation: int
    settings_size: int
    reply_size: int
    failure: bytes


class Log:
    """It uses /proc, which works whatever has the debugger's focus, and while the program runs."""

    def __init__(self, pid: int, address: int) -> None:
        self._pid, self._address = pid, address
        self._parsed: dict[int, Any] = {}

    def _read(self, address: int, size: int) -> bytes:
        with open(f"/proc/{self._pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)

    def _write(self, offset: int, data: bytes) -> None:
        with open(f"/proc/{self._pid}/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), data, self._address + offset)

    @property
    def header(self) -> _Header:
        return _Header(*_HEADER.unpack(self._read(self._address, _HEADER.size)))

    @property
    def failure(self) -> str:
        return self.header.failure.partition(b"\0")[0].decode()

    def message(self) -> dict[str, Any] | None:
        """What an observer is telling the debugger at this stop."""
        header = self.header
        return json.loads(self._read(header.message_at, header.message_size)) if header.message_at else None

    def reply(self, answer: object) -> None:
        self._send(_REPLY_AT, _REPLY_SIZE_AT, answer)

    def set_observers(self, settings: list[dict[str, Any]]) -> None:
        self._send(_SETTINGS_AT, _SETTINGS_SIZE_AT, settings)
        self._write(_GENERATION_AT, struct.pack("<Q", self.header.generation + 1))

    def _send(self, text_at: int, size_at: int, value: object) -> None:
        text = dumps(value).encode()
        if len(text) > _MAIL_BYTES:
            raise Error(f"the program takes a message of at most {_MAIL_BYTES:,} bytes, not {len(text):,}.")
        self._write(text_at, text)
        self._write(size_at, struct.pack("<Q", len(text)))

    def _json_at(self, address: int, size: int) -> dict[str, Any]:
        if address not in self._parsed:
            self._parsed[address] = json.loads(self._read(address, size))
        return dict(self._parsed[address])

    def _kernel(self, address: int, size: int) -> Kernel:
        fields = self._json_at(address, size)
        if fields["parameters"] is not None:
            fields["parameters"] = tuple(Parameter(**row) for row in fields["parameters"])
        return Kernel(**fields)

    def _site(self, address: int, size: int) -> Site:
        fields = self._json_at(address, size)
        python = fields["python"]
        return Site(tuple(fields["return_addresses"]), python and (python["file"], python["line"]))

    def last_launches(self, count: int) -> list[Launch]:
        """Oldest first."""
        last = self.header.launches
        # The oldest row is the one that a stopped thread may be replacing.
        return self.launches(range(max(last - min(count, LAUNCHES_KEPT - 1), 0) + 1, last + 1))

    def launches(self, numbers: range) -> list[Launch]:
        written = self.header.argument_bytes
        return [self._launch(number, written) for number in numbers]

    def _launch(self, number: int, written: int) -> Launch:
        place = self._address + _LAUNCHES_AT + number % LAUNCHES_KEPT * _LAUNCH.size
        row = _LAUNCH.unpack(self._read(place, _LAUNCH.size))
        kernel = self._kernel(*row[1:3])
        stream, start, size = row[5:8]
        is_kept = (size > 0 and written - start <= _ARGUMENT_BYTES) or kernel.parameters == ()
        place = self._address + _ARGUMENTS_AT + start % _ARGUMENT_BYTES
        return Launch(
            kernel,
            self._read(place, size) if is_kept else None,
            number=number,
            call=row[0],
            site=self._site(*row[3:5]),
            grid=row[8:11],
            block=row[11:14],
            stream=stream,
            error=row[15],
            in_graph=bool(row[16]),
        )

    def allocations(self) -> list[Allocation]:
        return [self._allocation(row) for row in self._allocation_rows() if row[0]]

    def allocation_at(self, address: int) -> Allocation | None:
        holders = (row for row in self._allocation_rows() if 0 < row[0] <= address < row[0] + row[1])
        return next(map(self._allocation, holders), None)

    def _allocation_rows(self) -> Iterator[tuple[int, ...]]:
        size = self.header.allocation_rows * _ALLOCATION.size
        return _ALLOCATION.iter_unpack(self._read(self._address + _ALLOCATIONS_AT, size))

    def _allocation(self, row: tuple[int, ...]) -> Allocation:
        kernel = self._kernel(*row[6:]).name if row[6] else None
        return Allocation(row[0], row[1], row[2], self._site(*row[3:5]), row[5] or None, kernel)


# By inferior, with the pid that each was found in.
_found: dict[int, tuple[int, Log]] = {}


def of(inferior: gdb.Inferior) -> Log | None:
    """None until the program has started to use CUDA with our library in it."""
    pid, known = _found.get(inferior.num, (0, None))
    if known and pid == inferior.pid:
        return known
    if not inferior.pid or events.target_kind(inferior) != "native":
        return None
    try:
        with open(f"/proc/{inferior.pid}/maps", "rb") as maps:
            line = next(line for line in maps if _MAPPING_NAME in line)
        log = Log(inferior.pid, int(line.partition(b"-")[0], 16))
        header = log.header
    except (OSError, StopIteration, struct.error):
        return None
    if header.pid != inferior.pid:
        return None  # A child of fork has its parent's.
    if header.version != _VERSION:
        raise Error("the program holds another version of gpudiff's library. Run it again.")
    _found[inferior.num] = inferior.pid, log
    return log


def _on_exit(event: gdb.ExitedEvent) -> None:
    """After `detach` the program runs on, and nobody would answer its observers."""
    pid, known = _found.pop(event.inferior.num, (0, None))
    with contextlib.suppress(OSError, struct.error):
        if known and not hasattr(event, "exit_code") and known.header.pid == pid:
            known.set_observers([])


# That comes with each exec, which keeps the pid.
gdb.events.clear_objfiles.connect(lambda _: _found.clear())
gdb.events.exited.connect(_on_exit)
