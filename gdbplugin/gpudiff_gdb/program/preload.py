"""Gets our small library into a program that is about to start.

The process is stopped at its loader's first instruction, with its arguments and environment on the stack.
LD_PRELOAD is added there, and the library takes it out again. So no setting of the debugger is needed, and
shells, wrappers and children never see it.
"""

from __future__ import annotations

import os
import struct
from typing import BinaryIO

import gdb

from gpudiff_common.errors import Error

from .. import paths
from ..scopes import run
from . import events, ptrace

_AT_BASE, _AT_SECURE = 7, 23


def at_start() -> None:
    inferior = gdb.selected_inferior()
    if events.target_kind(inferior) != "native":
        return
    try:
        with open(f"/proc/{inferior.pid}/mem", "r+b", buffering=0) as memory:
            _add_preload(inferior.pid, memory)
    except (Error, OSError, gdb.error, struct.error) as error:
        events.preload_faults[inferior.num] = str(error)


def loadable_path() -> str:
    library = paths.library("preload")
    if not os.path.exists(library):
        raise Error(f"{library} is missing. Reinstall gpudiff.")
    if not set(library) & set(" :$"):
        return library
    # LD_PRELOAD has no way to quote these.
    import zlib

    from .. import bridge

    link = bridge.socket_path(f"{zlib.crc32(os.fsencode(library)):x}.libgpudiff_preload.so")
    if not os.path.islink(link):
        os.symlink(library, link)
    return link


def _words(memory: BinaryIO, address: int, count: int) -> tuple[int, ...]:
    return struct.unpack(f"<{count}Q", os.pread(memory.fileno(), 8 * count, address))


def _add_preload(pid: int, memory: BinaryIO) -> None:
    registers = ptrace.registers(pid)
    with open(f"/proc/{pid}/auxv", "rb") as file:
        auxv = file.read()
    aux = dict(struct.iter_unpack("<QQ", auxv))
    base = aux.get(_AT_BASE)
    if not base or registers.rip != base + _words(memory, base + 24, 1)[0]:
        return  # It is past its start, as after `attach`, or no 64-bit program with a loader.
    if aux.get(_AT_SECURE):
        raise Error("the program is setuid, so it takes no library.")
    if _loader_of(str(pid), base) != _loader_of("self", _own_loader_base()):
        raise Error("the program brings its own C library, which gpudiff was not built for.")

    # argc, the arguments and a null; then the environment, a null, and the auxiliary vector.
    with open(f"/proc/{pid}/environ", "rb") as file:
        environment = file.read().split(b"\0")[:-1]
    head = _words(memory, registers.rsp, _words(memory, registers.rsp, 1)[0] + 2 + len(environment) + 1)
    if head[-1] != 0 or 0 in head[len(head) - 1 - len(environment) : -1]:
        return  # Done already: gdb may announce the loader twice.
    theirs = [entry[11:] for entry in environment if entry.startswith(b"LD_PRELOAD=")][-1:]
    entry = (
        b"LD_PRELOAD=" + b":".join([*_must_come_first(pid), *theirs, os.fsencode(loadable_path())]) + b"\0"
    )

    # The loader obeys the last entry. It is there twice, to keep the stack aligned and to mark it as ours.
    entry += bytes(-len(entry) % 16)
    new_top = registers.rsp - 16 - len(entry)
    entry_address = new_top + 8 * (len(head) + 2) + len(auxv)
    vector = struct.pack(f"<{len(head) + 2}Q", *head[:-1], entry_address, entry_address, 0)
    os.pwrite(memory.fileno(), vector + auxv + entry, new_top)
    registers.rsp = new_top
    ptrace.set_registers(pid, registers)
    run("maint flush register-cache")
    events.preload_faults.pop(gdb.selected_inferior().num, None)


def _own_loader_base() -> int:
    with open("/proc/self/auxv", "rb") as file:
        return int(dict(struct.iter_unpack("<QQ", file.read()))[_AT_BASE])


def _loader_of(process: str, base: int) -> str:
    with open(f"/proc/{process}/maps", errors="replace") as file:
        return next((line.split(None, 5)[-1] for line in file if line.startswith(f"{base:x}-")), "")


def _must_come_first(pid: int) -> list[bytes]:
    """A sanitizer's runtime ends the program unless it is the first library."""
    from .elf import needed_libraries

    return [name for name in needed_libraries(f"/proc/{pid}/exe")[:1] if b"asan" in name or b"tsan" in name]
