"""The axes of the languages' own arrays: row-major in C, and column-major with any strides in Fortran."""

from __future__ import annotations

import re
from typing import NamedTuple

import gdb

from gpudiff_common.errors import Error

from ..scopes import current_language, standard_settings
from . import members, names

# gfortran and ifx add the kind to the name, and nvfortran and flang may not.
_FORTRAN_NUMBER = re.compile(r"(?:real|integer|logical|complex|character|double precision)([(*].*)?", re.I)


class Axis(NamedTuple):
    low: int
    extent: int
    stride: int  # In bytes.


def is_array(type_: gdb.Type) -> bool:
    return members.code(type_) == gdb.TYPE_CODE_ARRAY


def is_fortran(type_: gdb.Type) -> bool:
    """gdb does not say which language a type is from, but the name of its first number does."""
    bare = type_.strip_typedefs()
    if is_array(bare):
        return is_fortran(bare.target())
    if bare.code == gdb.TYPE_CODE_STRUCT:
        fields = members.data_fields(bare)
        return bool(fields) and is_fortran(members.field_type(fields[0]))
    number = _FORTRAN_NUMBER.fullmatch(bare.name or "")
    return number is not None and (number[1] is not None or current_language() == "fortran")


def declared_axes(type_: gdb.Type) -> tuple[gdb.Type, list[Axis]]:
    """The element, and the axes in the order in which the source indexes them, of an array without gaps."""
    axes, element = [], type_
    while is_array(element):
        bare = element.strip_typedefs()
        element = bare.target()
        axes.append(Axis(bare.range()[0], members.length(bare), element.sizeof))
    if is_fortran(type_):
        return element, axes[::-1]
    is_dense = type_.sizeof == axes[0].extent * axes[0].stride
    if any(axis.low for axis in axes) and (len(axes) > 1 or not is_dense):
        raise Error(
            f"{names.spelling(type_)} is neither a C nor a Fortran array, so its layout is not known. "
            "Name its first element, and give the shape: FIRST@(R,C)"
        )
    return element, axes


def fortran_axes(value: gdb.Value) -> tuple[gdb.Type, list[Axis], int]:
    """The element, the axes, and the address of the first element. The array must not be empty."""
    element, declared = declared_axes(value.type)
    first = [axis.low for axis in declared]
    # Only in Fortran does gdb apply an array's strides. It does not tell them, so they are measured.
    with standard_settings("fortran"):
        origin = _address(value, first)
        axes = []
        for number, axis in enumerate(declared):
            second = [low + (other == number) for other, low in enumerate(first)]
            axes.append(axis._replace(stride=_address(value, second) - origin if axis.extent > 1 else 0))
    address = _address(value, [])
    # A value that gdb made in Fortran has the address of its lowest byte, also where a stride is negative.
    if current_language() == "fortran":
        address -= sum(min(axis.stride, 0) * (axis.extent - 1) for axis in axes)
    return element, axes, address


def is_reversed(value: gdb.Value) -> bool:
    """Whether this is a Fortran array with a negative stride."""
    if not (is_array(value.type) and is_fortran(value.type) and value.type.sizeof) or value.address is None:
        return False
    return any(axis.stride < 0 for axis in fortran_axes(value)[1])


def _address(value: gdb.Value, index: list[int]) -> int:
    for position in reversed(index):
        value = value[position]
    assert value.address is not None, "the array is in memory"
    return int(value.address)
