"""From a value to a checked Buffer."""

from __future__ import annotations

import gdb

from gpudiff_common.dtypes import FOUR_BITS
from gpudiff_common.errors import Error

from ..buffer import Buffer
from . import four_bits, members, names, own_class
from .dtypes import NoDtype
from .elements import Element, element_of
from .layout import View
from .views import corrupt, explained, in_place, locate

# More than any machine holds, and less than an address mistaken for a size.
_MAX_BYTES = 1 << 45
# Zero strides let a small buffer have very many elements.
_MAX_ELEMENTS = 1 << 62
# A member reached through a null pointer has a small address. No process maps its first page.
_FIRST_PAGE = 4096
_FUNCTIONS = (gdb.TYPE_CODE_FUNC, gdb.TYPE_CODE_METHOD, gdb.TYPE_CODE_METHODPTR)


def describe(
    value: gdb.Value, label: str, *, has_extent: bool, reinterpret: bool = False, is_argument: bool = False
) -> Buffer:
    """The buffer that a value stands for, or an Error that starts with `label`.

    has_extent: the user wrote `label@N`, so an lvalue that is no container is the first element.
    reinterpret: the user gave a dtype, so elements without one are no error. A pointer to them has dtype
        None; where there is a shape, each element is its bytes: uint8 lanes.
    is_argument: it is passed to a reference's function, so neither --dtype nor another side can type it.
    """
    try:
        found = _find(members.referent(value), label, has_extent)
        element = _element(found, reinterpret)
        _check(found)
        buffer = _buffer(found, element)
        if element.dtype in FOUR_BITS:
            buffer = four_bits.arrange(buffer, found, reinterpret)
        if is_argument and not (reinterpret or element.dtype or element.fields):
            raise Error(f"an argument of a function needs an element type. Cast it, as in (float *) {label}")
    except NoDtype as error:
        way_out = "" if is_argument else ", or give --dtype to read the bytes"
        raise Error(f"{label}: {error}{way_out}") from None
    except Error as error:
        raise Error(f"{label}: {error}") from None
    except gdb.MemoryError as error:
        raise Error(f"{label}: {corrupt(str(error))}") from None
    except gdb.error as error:
        raise Error(f"{label}: {explained(error)}") from None
    return buffer


def _buffer(found: View, element: Element) -> Buffer:
    return Buffer(
        found.address,
        element.dtype,
        found.shape,
        found.strides,
        element.lanes,
        element.fields,
        element.struct_size,
        found.pitch,
        found.space,
    )


def _find(value: gdb.Value, label: str, has_extent: bool) -> View:
    found = locate(value)
    if found is None and members.code(value.type) == gdb.TYPE_CODE_STRUCT:
        try:
            element_of(value.type)
        except NoDtype:
            found = own_class.guess(value, label)
    return found or in_place(value)._replace(shape=None if has_extent else ())


def _element(found: View, reinterpret: bool) -> Element:
    if isinstance(found.element, str):
        return Element(found.element)
    if members.code(found.element) in _FUNCTIONS:
        raise Error(f"it is a function ({names.spelling(found.element)}), not data. Name a buffer")
    try:
        return element_of(found.element)
    except NoDtype:
        if not reinterpret:
            raise
        return Element() if found.shape is None else Element("uint8", (found.item_size,))


def _check(found: View) -> None:
    count = 1
    for extent in found.shape or ():
        # An unsigned size that went below zero.
        if not 0 <= extent < 1 << 63:
            raise corrupt(f"it has a negative extent ({extent if extent < 0 else extent - (1 << 64)})")
        count *= extent
    low, high = found.reach()
    if count > _MAX_ELEMENTS or high - low > _MAX_BYTES:
        raise corrupt(f"its shape {found.shape} spans {high - low} bytes")
    # Shared, local, constant and parameter memory do start at 0.
    if count and found.space in ("generic", "global") and 0 <= found.address < _FIRST_PAGE:
        raise Error("its data pointer is null. Stop after the memory is allocated")
