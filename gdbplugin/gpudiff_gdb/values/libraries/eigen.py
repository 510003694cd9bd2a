"""Eigen's dense matrices and arrays, and the maps, refs and blocks that point into them."""

from __future__ import annotations

import gdb

from .. import members, names
from ..members import UnknownLayout, member
from ..registry import container
from ..views import View, view

_DYNAMIC = -1
_ROW_MAJOR = 1
_PLAIN = ("Eigen::Matrix", "Eigen::Array")


def _resolved_name(type_: gdb.Type) -> str:
    """Eigen's bases take the derived class as an argument, which spells it out even in device code."""
    for field in members.data_fields(type_):
        if members.is_base(field):
            base = members.base_name(field)
            if base.startswith("Eigen::") and names.arguments(base):
                return names.arguments(base)[0]
            return base
    raise UnknownLayout(type_, "it has no Eigen base")


def _numbers(type_: gdb.Type, arguments: tuple[str, ...]) -> list[int]:
    numbers = [names.integer_argument(argument) for argument in arguments]
    if None in numbers:
        raise UnknownLayout(type_, f"template arguments {', '.join(arguments)}")
    return [number for number in numbers if number is not None]


def _plain_traits(type_: gdb.Type, name: str) -> list[int]:
    """The rows, columns and options of a Matrix or Array, or of the one under a Map, Ref or Block."""
    while names.arguments(name):
        if names.plain(name).replace("const", "").strip() in _PLAIN:
            return _numbers(type_, names.arguments(name)[1:4])
        name = names.arguments(name)[0]
    raise UnknownLayout(type_, "it is not built on a Matrix or Array")


def _extent(value: gdb.Value, name: str, static: int) -> int:
    return int(member(value, name)) if static == _DYNAMIC else static


def _result(data: gdb.Value, static: list[int], shape: list[int], strides: list[int]) -> View:
    """A type that is a vector at compile time has one axis, as Eigen's NumPy bindings give it."""
    if 1 in static:
        axis = 0 if static[1] == 1 else 1
        return view(data, shape[axis], strides=[strides[axis]])
    return view(data, shape, strides=strides)


@container(*_PLAIN)
def matrix(value: gdb.Value) -> View:
    data = member(value, "m_storage.m_data.array", "m_storage.m_data")
    rows, cols, options = _plain_traits(value.type, _resolved_name(value.type))
    shape = [_extent(value, "m_storage.m_rows", rows), _extent(value, "m_storage.m_cols", cols)]
    return _result(data, [rows, cols], shape, [shape[1], 1] if options & _ROW_MAJOR else [1, shape[0]])


def _held(value: gdb.Value, name: str) -> tuple[int, int]:
    """A variable_if_dynamic: its value at compile time, and now."""
    holder = member(value, name)
    (static,) = _numbers(value.type, names.arguments(names.full_name(holder.type))[-1:])
    return static, _extent(holder, "m_value", static)


def _mapped_extents(value: gdb.Value) -> tuple[list[int], list[int]]:
    (static_rows, rows), (static_cols, cols) = _held(value, "m_rows"), _held(value, "m_cols")
    return [static_rows, static_cols], [rows, cols]


@container("Eigen::Map", "Eigen::Ref")
def mapped(value: gdb.Value) -> View:
    data = member(value, "m_data")
    static, shape = _mapped_extents(value)
    row_major = _plain_traits(value.type, _resolved_name(value.type))[2] & _ROW_MAJOR
    # A stride that is 0 at compile time stands for the dense one.
    static_inner, inner = _held(value, "m_stride.m_inner")
    static_outer, outer = _held(value, "m_stride.m_outer")
    if static_inner == 0:
        inner = 1
    if static_outer == 0:
        outer = inner * shape[1 if row_major else 0]
    return _result(data, static, shape, [outer, inner] if row_major else [inner, outer])
