"""A launch's arguments, with the names and types that debug information or the mangled name gives them."""

from __future__ import annotations

import contextlib
import functools
import re
import struct
from typing import NamedTuple

import gdb

from gpudiff_common.dtypes import DTYPES

from ..program import events
from ..program.process import Process
from .log import Kernel, Launch

# As the demangler spells them.
_BUILT_IN = {
    "bool": "bool",
    "char": "int8",
    "signed char": "int8",
    "unsigned char": "uint8",
    "short": "int16",
    "unsigned short": "uint16",
    "int": "int32",
    "unsigned int": "uint32",
    "long": "int64",
    "long long": "int64",
    "unsigned long": "uint64",
    "unsigned long long": "uint64",
    "float": "float32",
    "double": "float64",
}
_NAMED = {**{name: row.name for row in DTYPES.values() for name in row.cxx_types.split()}, **_BUILT_IN}
_PAIRS = {"__half2": "float16", "__nv_bfloat162": "bfloat16"}
_VECTOR = re.compile(r"(u?)(char|short|int|long|longlong|float|double)([1-4])(?:_16a|_32a)?")
_COMPLEX = re.compile(r"(?:[\w:]+::)?complex<(float|double)>")
_QUALIFIER = re.compile(r"\s*(?:\b(?:const|volatile|_*restrict_*)\b|@\w+)")
_FORMATS = {"bool": "B", "float16": "e", "float32": "f", "float64": "d"}


def element_named(type_name: str) -> tuple[str, tuple[int, ...]] | None:
    """The dtype and lanes of a type, from its name alone."""
    vector, complex_number = _VECTOR.fullmatch(type_name), _COMPLEX.fullmatch(type_name)
    if vector:
        part = _BUILT_IN.get("unsigned " * len(vector[1]) + vector[2].replace("longlong", "long"))
        return (part, (int(vector[3]),)) if part else None
    if complex_number:
        return ("complex64" if complex_number[1] == "float" else "complex128"), ()
    if type_name in _PAIRS:
        return _PAIRS[type_name], (2,)
    return (_NAMED[type_name], ()) if type_name in _NAMED else None


def number_in(data: bytes, dtype: str) -> int | float | None:
    """None unless the bytes start with one real number of that dtype."""
    size = DTYPES[dtype].size
    if len(data) < size:
        return None
    if re.fullmatch(r"u?int(8|16|32|64)", dtype):
        return int.from_bytes(data[:size], "little", signed=dtype[0] == "i")
    if dtype == "bfloat16":
        data, dtype = b"\0\0" + data[:2], "float32"
    return struct.unpack_from("<" + _FORMATS[dtype], data)[0] if dtype in _FORMATS else None


def is_allocated(address: int) -> bool:
    """Now or lately. Most numbers are too small to be worth asking about."""
    return 1 << 32 <= address < 1 << 48 and Process().row_at(address) is not None


class Argument(NamedTuple):
    position: int
    offset: int  # Among the launch's bytes.
    data: bytes
    name: str | None = None
    type_name: str | None = None
    debug_type: gdb.Type | None = None

    @property
    def bare_type(self) -> str | None:
        return self.type_name and _QUALIFIER.sub("", self.type_name).replace(" *", "*").strip()

    @property
    def is_scalar(self) -> bool:
        """One of 8 bytes can also be a struct around a pointer."""
        return len(self.data) in (1, 2, 4, 8) and not self.is_pointer

    @property
    def is_pointer(self) -> bool:
        if len(self.data) != 8 or self.number() is not None:
            return False
        return (self.bare_type or "").endswith("*") or is_allocated(self.word())

    def word(self, signed: bool = False) -> int:
        return int.from_bytes(self.data[:8], "little", signed=signed)

    def number(self) -> int | float | None:
        """None unless its type says that it is one."""
        dtype = _NAMED.get(self.bare_type or "")
        return number_in(self.data, dtype) if dtype and DTYPES[dtype].size == len(self.data) else None

    def pointers_inside(self) -> list[tuple[int, int]]:
        """Offsets and addresses, in a struct."""
        places = range(-self.offset % 8, len(self.data) - 7, 8) if len(self.data) > 8 else ()
        words = [(at, int.from_bytes(self.data[at : at + 8], "little")) for at in places]
        return [(at, word) for at, word in words if is_allocated(word)]


class _Declared(NamedTuple):
    name: str | None = None
    type: gdb.Type | None = None


def _declarations(kernel: Kernel) -> list[list[gdb.Symbol]]:
    """The parameters of each function with this symbol: nvcc's stub on the host, and the kernel itself."""
    found = []
    # A linespec would read a long name's brackets, and a short one might be a file's.
    if re.fullmatch(r"\w+", kernel.symbol):
        with contextlib.suppress(gdb.error, RuntimeError):
            for place in gdb.decode_line(kernel.symbol)[1] or ():
                block = gdb.block_for_pc(place.pc) if place.symtab else None
                while block and block.superblock and not block.superblock.is_static:
                    block = block.superblock
                found += [[symbol for symbol in block if symbol.is_argument]] if block else []
    return found


@functools.lru_cache(maxsize=1024)
def _declared(kernel: Kernel, _generation: int) -> list[_Declared]:
    sizes = [parameter.size for parameter in kernel.parameters or ()]
    declared = [_Declared()] * len(sizes)
    for symbols in _declarations(kernel):
        if [symbol.type and symbol.type.sizeof for symbol in symbols] == sizes:
            declared = [
                _Declared(
                    known.name or (None if symbol.name.startswith("__cuda_") else symbol.name),
                    known.type or symbol.type,
                )
                for known, symbol in zip(declared, symbols)
            ]
    return declared


def arguments_of(launch: Launch) -> list[Argument] | None:
    """None if they were not kept."""
    kernel, data = launch.kernel, launch.arguments
    if data is None or kernel.parameters is None:
        return None
    return [
        Argument(
            position,
            parameter.offset,
            data[parameter.offset : parameter.offset + parameter.size],
            declared.name,
            parameter.type or (str(declared.type.strip_typedefs()) if declared.type else None),
            declared.type,
        )
        for position, (parameter, declared) in enumerate(
            zip(kernel.parameters, _declared(kernel, events.generation))
        )
    ]
