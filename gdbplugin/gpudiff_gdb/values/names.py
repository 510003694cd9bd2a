"""Type names, free of what varies between compilers, library versions, and host and device code."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Iterator

import gdb

from ..scopes import run, standard_settings

# Thrust's is THRUST_200700_900_NS or, from CUDA 13.2 on, _V_300200_SM_900.
_INLINE_NAMESPACE = re.compile(
    r"(?<=::)(?:__\d+|__cxx\d+|__debug|__version_bump_ver\d+_|THRUST_\w+_NS|_V_\d+_SM_\w+)::"
)
# With THRUST_WRAPPED_NAMESPACE a library puts its copy of Thrust in a namespace of its own.
_THRUST_WRAPPER = re.compile(r"^\w+::(?=thrust::)")
_QUALIFIER = re.compile(r"@\w+ ?")
_BRACKET_OR_COMMA = re.compile(r"([<>(),])")
_INTEGER = re.compile(r"(?:\([\w: ]+\))?(-?\d+)[uUlL]*")


def spelling(type_: gdb.Type) -> str:
    """The type as a message shows it."""
    return _INLINE_NAMESPACE.sub("", _QUALIFIER.sub("", str(type_))).strip()


def full_name(type_: gdb.Type) -> str:
    """The name behind all typedefs, with template arguments."""
    return type_.strip_typedefs().name or ""


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """`std::__1::vector<float>` becomes `std::vector`."""
    depth, kept = 0, []
    for piece in _BRACKET_OR_COMMA.split(name):
        depth += piece == "<"
        if depth == 0:
            kept.append(piece)
        depth -= piece == ">"
    return _THRUST_WRAPPER.sub("", _INLINE_NAMESPACE.sub("", "".join(kept)).strip())


def unscoped(name: str) -> str:
    """A plain name as device code has it: nvcc records no namespaces there."""
    return name.rpartition("::")[2]


def aliases(type_: gdb.Type) -> Iterator[str]:
    """The plain name of each typedef, outermost first, then of the type itself."""
    while True:
        if type_.name:
            yield plain(type_.name)
        if type_.code != gdb.TYPE_CODE_TYPEDEF:
            return
        type_ = type_.target()


@lru_cache(maxsize=1024)
def arguments(name: str) -> tuple[str, ...]:
    """The last template arguments in a name. gdb.Type.template_argument fails on packs and in kernels."""
    depth = 0
    found: list[str] = []
    for piece in _BRACKET_OR_COMMA.split(name):
        depth -= piece in (">", ")")
        if depth == 0 and piece == "<":
            found = [""]
        elif depth == 1 and piece == "," and found:
            found.append("")
        elif depth > 0 and found:
            found[-1] += piece
        depth += piece in ("<", "(")
    return tuple(argument.strip() for argument in found if argument.strip())


def integer_argument(text: str) -> int | None:
    """The number in a template argument such as `4ul` or `(Options)1`."""
    match = _INTEGER.fullmatch(text)
    return int(match.group(1)) if match else None


def static_extent(text: str) -> int | None:
    """The number in an extent argument; None for std::dynamic_extent, which is size_t(-1)."""
    extent = integer_argument(text)
    return extent if extent is not None and 0 <= extent < (1 << 64) - 1 else None


@lru_cache(maxsize=256)
def demangle(mangled_type: str) -> str:
    return run(f"demangle -l c++ _Z{mangled_type}").strip()


def defined_type(name: str) -> gdb.Type | None:
    """The class or enum of this full name, if the debug information defines it."""
    # cuda-gdb files types under their names without namespaces, in host code too.
    for spelling in (name, unscoped(name)):
        try:
            with standard_settings("c++"):
                type_ = gdb.lookup_type(spelling).strip_typedefs()
        except gdb.error:
            continue
        if type_.name == name and type_.sizeof:
            return type_
    return None


def address_space(type_: gdb.Type) -> str:
    """Where an object of this type lies, by cuda-gdb's qualifier."""
    text = str(type_)
    if "@" not in text:
        return "generic"
    # What precedes the last `*` qualifies a pointer's target, not the pointer.
    match = re.search(r"@(\w+)", plain(text).rpartition("*")[2])
    space = match.group(1) if match else "generic"
    return {"managed_global": "global", "managed": "global", "uniform_register": "register"}.get(space, space)
