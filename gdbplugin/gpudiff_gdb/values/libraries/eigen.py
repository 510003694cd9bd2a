"""Eigen's dense matrices and arrays, and the maps, refs and blocks that point into them."""

from __future__ import annotations

from typing import NamedTuple

import gdb

from .. import members, names
from ..layout import View
from ..members import UnknownLayout, member
from ..registry import container
from ..views import view

_DYNAMIC = -1
_ROW_MAJOR = 1
_PLAIN = ("Eigen::Matrix", "Eigen::Array")


class _Dense(NamedTuple):
    """Each pair is for rows, then columns. Strides count elements."""

    data: gdb.Value
    static: tuple[int, int]
    shape: tuple[int, int]
    strides: tuple[int, int]


def _resolved_name(type_: gdb.Type) -> str:
    """Eigen's bases take the derived class as an argument, which spells it out even in device code."""
    for field in members.data_fields(type_):
        if members.is_base(field):
            base = members.base_name(field)
            if base.startswith("Eigen::") and names.arguments(base):
                return names.arguments(base)[0]
    raise UnknownLayout(type_, "it has no Eigen base")


def _numbers(type_: gdb.Type, arguments: tuple[str, ...]) -> list[int]:
    numbers = [names.integer_argument(argument) for argument in arguments]
    if not numbers or None in numbers:
        raise UnknownLayout(type_, "its sizes at compile time are not recorded")
    return [number for number in numbers if number is not None]


def _plain_traits(type_: gdb.Type, name: str) -> list[int]:
    """The rows, columns and options of a Matrix or Array, or of the one under a Map or Ref."""
    while names.arguments(name):
        if names.plain(name).replace("const", "").strip() in _PLAIN:
            return _numbers(type_, names.arguments(name)[1:4])
        name = names.arguments(name)[0]
    raise UnknownLayout(type_, "it is not built on a Matrix or Array")


def _extent(value: gdb.Value, name: str, static: int) -> int:
    return int(member(value, name)) if static == _DYNAMIC else static


def _held(value: gdb.Value, name: str) -> tuple[int, int]:
    """A variable_if_dynamic: its value at compile time, and now."""
    holder = member(value, name)
    static = _numbers(value.type, names.arguments(names.full_name(holder.type))[-1:])[0]
    return static, _extent(holder, "m_value", static)


def _owned(value: gdb.Value) -> _Dense:
    data = member(value, "m_storage.m_data.array", "m_storage.m_data")
    rows, cols, options = _plain_traits(value.type, _resolved_name(value.type))
    shape = _extent(value, "m_storage.m_rows", rows), _extent(value, "m_storage.m_cols", cols)
    return _Dense(data, (rows, cols), shape, (shape[1], 1) if options & _ROW_MAJOR else (1, shape[0]))


def _borrowed(value: gdb.Value) -> _Dense:
    data = member(value, "m_data")
    (static_rows, rows), (static_cols, cols) = _held(value, "m_rows"), _held(value, "m_cols")
    parent = members.find(value, "m_xpr")
    strides = _map_strides(value, rows, cols) if parent is None else _dense(members.referent(parent)).strides
    return _Dense(data, (static_rows, static_cols), (rows, cols), strides)


def _map_strides(value: gdb.Value, rows: int, cols: int) -> tuple[int, int]:
    static_inner, inner = _held(value, "m_stride.m_inner")
    static_outer, outer = _held(value, "m_stride.m_outer")
    row_major = _plain_traits(value.type, _resolved_name(value.type))[2] & _ROW_MAJOR
    # A stride that is 0 at compile time stands for the dense one.
    if static_inner == 0:
        inner = 1
    if static_outer == 0:
        outer = inner * (cols if row_major else rows)
    return (outer, inner) if row_major else (inner, outer)


def _dense(value: gdb.Value) -> _Dense:
    if names.unscoped(names.plain(names.full_name(value.type))) == "Transpose":
        data, static, shape, strides = _dense(members.referent(member(value, "m_matrix")))
        return _Dense(data, static[::-1], shape[::-1], strides[::-1])
    return _borrowed(value) if members.find(value, "m_storage") is None else _owned(value)


@container(*_PLAIN, "Eigen::Map", "Eigen::Ref", "Eigen::Block", "Eigen::Transpose")
def matrix(value: gdb.Value) -> View:
    data, static, shape, strides = _dense(value)
    # A type that is a vector at compile time has one axis, as it has in pybind11's NumPy arrays.
    if 1 in static:
        axis = 0 if static[1] == 1 else 1
        return view(data, shape[axis], strides=[strides[axis]])
    return view(data, shape, strides=strides)
