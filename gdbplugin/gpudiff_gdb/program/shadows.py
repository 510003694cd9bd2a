"""Finds the host placeholders of `__device__` and `__constant__` variables.

In host code such a variable's name means an ordinary global that stays all zeros. Only the code that
registers it with the CUDA runtime tells it from a real one.
"""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

import gdb

from ..scopes import frame_kept, run, standard_settings
from . import cuda_gdb, events

# By nvcc, and by clang.
_REGISTRARS = ("__nv_cudaEntityRegisterCallback", "__cuda_register_globals")


class Shadow(NamedTuple):
    name: str
    start: int
    library: str | None


def _places(function: str, library: str | None) -> list[int]:
    try:
        with standard_settings():
            found = gdb.decode_line(function)[1] or ()
    except gdb.error:
        return []
    return [place.pc for place in found if gdb.solib_name(place.pc) == library]


def _what_is_loaded() -> object:
    """The key of the caches below."""
    return events.generation, gdb.selected_inferior().pid


@functools.lru_cache(maxsize=64)
def _registered_in(library: str | None, _loaded: object) -> set[int]:
    code = "".join(run(f"disassemble {pc:#x}") for name in _REGISTRARS for pc in _places(name, library))
    return {int(number, 16) for number in re.findall(r"[#$,] ?0x([0-9a-f]+)", code)}


@functools.lru_cache(maxsize=64)
def _around(address: int, loaded: object) -> Shadow | None:
    with frame_kept():
        pattern = r"(.*?)(?: \+ (\d+))? in section \.(?:bss|data|lbss|ldata)\b"
        symbol = re.match(pattern, run(f"info symbol {address:#x}"))
        if not symbol:
            return None
        start, library = address - int(symbol[2] or 0), gdb.solib_name(address)
        return Shadow(symbol[1], start, library) if start in _registered_in(library, loaded) else None


def around(address: int) -> Shadow | None:
    return _around(address, _what_is_loaded())


def known_address(shadow: Shadow) -> int | None:
    """What cuda-gdb knows without a call, if the name can mean only one variable."""
    with standard_settings():
        found = cuda_gdb.variable_addresses(shadow.name)
        files = [symbol.symtab.objfile for symbol in gdb.lookup_static_symbols(shadow.name)]
    namesakes = sum(not cuda_gdb.is_device_code(file) for file in files)
    return found.pop() if len(found) == 1 and namesakes <= 1 else None


def resolver(shadow: Shadow) -> int | None:
    """cudaGetSymbolAddress of the runtime that knows the variable: a library may have its own."""
    found = re.findall(
        r"^(0x[0-9a-f]+)\s+cudaGetSymbolAddress$", run("info functions ^cudaGetSymbolAddress$"), re.M
    )
    addresses = [int(address, 16) for address in found]
    own = [address for address in addresses if gdb.solib_name(address) == shadow.library]
    shared = [address for address in addresses if "libcudart" in (gdb.solib_name(address) or "")]
    return next(iter(own + shared), None)
