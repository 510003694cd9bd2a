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


def _base_arguments(type_: gdb.Type) -> tuple[str, ...]:
    """Eigen's bases take the derived class or its arguments, which spells them out even in device code."""
    for field in members.data_fields(type_):
        if members.is_base(field):
            base = members.base_name(field)
            if base.startswith("Eigen::") and names.arguments(base):
                return names.arguments(base)
    raise UnknownLayout(type_, "it has no Eigen base")


def _has_base(type_: gdb.Type, name: str) -> bool:
    return any(
        names.plain(members.base_name(field)) == name or _has_base(members.field_type(field), name)
        for field in members.data_fields(type_)
        if members.is_base(field)
    )


def _numbers(type_: gdb.Type, arguments: tuple[str, ...]) -> list[int]:
    numbers = [names.integer_argument(argument) for argument in arguments]
    if not numbers or None in numbers:
        raise UnknownLayout(type_, "its sizes at compile time are not recorded")
    return [number for number in numbers if number is not None]


def _plain_traits(type_: gdb.Type) -> list[int]:
    """The rows, columns and options of a Matrix or Array, or of the one under a Map or Ref."""
    name = _base_arguments(type_)[0]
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
    rows, cols, options = _plain_traits(value.type)
    shape = _extent(value, "m_storage.m_rows", rows), _extent(value, "m_storage.m_cols", cols)
    return _Dense(data, (rows, cols), shape, (shape[1], 1) if options & _ROW_MAJOR else (1, shape[0]))


def _borrowed(value: gdb.Value) -> _Dense:
    """What all classes that point into other memory have in common. The strides are left to each."""
    data = member(value, "m_data")
    (static_rows, rows), (static_cols, cols) = _held(value, "m_rows"), _held(value, "m_cols")
    return _Dense(data, (static_rows, static_cols), (rows, cols), (0, 0))


def _nested(value: gdb.Value, name: str) -> _Dense:
    return _dense(members.referent(member(value, name)))


def _strided(value: gdb.Value, scales_outer: bool) -> _Dense:
    dense = _borrowed(value)
    static_inner, inner = _held(value, "m_stride.m_inner")
    static_outer, outer = _held(value, "m_stride.m_outer")
    row_major = _plain_traits(value.type)[2] & _ROW_MAJOR
    # A stride that is 0 at compile time stands for the dense one.
    if static_inner == 0:
        inner = 1
    if static_outer == 0:
        outer = dense.shape[1 if row_major else 0] * (inner if scales_outer else 1)
    return dense._replace(strides=(outer, inner) if row_major else (inner, outer))


def _map(value: gdb.Value) -> _Dense:
    is_before_3_3 = _has_base(value.type, "Eigen::internal::special_scalar_op_base")
    return _strided(value, scales_outer=not is_before_3_3)


def _ref(value: gdb.Value) -> _Dense:
    return _strided(value, scales_outer=False)


def _block(value: gdb.Value) -> _Dense:
    dense = _borrowed(value)._replace(strides=_nested(value, "m_xpr").strides)
    # The block keeps one stride from when it was made.
    if min(dense.shape) > 1 and int(member(value, "m_outerStride")) not in dense.strides:
        raise UnknownLayout(value.type, "its stride is not that of the matrix that it was taken from")
    return dense


def _reshaped(value: gdb.Value) -> _Dense:
    dense = _borrowed(value)
    row_major = _numbers(value.type, _base_arguments(value.type)[3:4])[0] & _ROW_MAJOR
    inner = _nested(value, "m_xpr").strides[1 if row_major else 0]
    if 1 in dense.static:
        return dense._replace(strides=(inner, inner))
    if inner != 1:
        raise UnknownLayout(value.type, "Eigen's releases differ on a reshaped matrix with gaps")
    return dense._replace(strides=(dense.shape[1], 1) if row_major else (1, dense.shape[0]))


def _transpose(value: gdb.Value) -> _Dense:
    data, static, shape, strides = _nested(value, "m_matrix")
    return _Dense(data, static[::-1], shape[::-1], strides[::-1])


def _wrapper(value: gdb.Value) -> _Dense:
    return _nested(value, "m_expression")


_READERS = {
    "Matrix": _owned,
    "Array": _owned,
    "Map": _map,
    "Ref": _ref,
    "Block": _block,
    "Reshaped": _reshaped,
    "Transpose": _transpose,
    "ArrayWrapper": _wrapper,
    "MatrixWrapper": _wrapper,
}


def _dense(value: gdb.Value) -> _Dense:
    kind = names.unscoped(names.plain(names.full_name(value.type)))
    if kind not in _READERS:
        raise UnknownLayout(value.type, "it is an expression that gpudiff cannot follow")
    return _READERS[kind](value)


@container(*(f"Eigen::{kind}" for kind in _READERS))
def matrix(value: gdb.Value) -> View:
    data, static, shape, strides = _dense(value)
    # A type that is a vector at compile time has one axis, as it has in pybind11's NumPy arrays.
    if 1 in static:
        axis = 0 if static[1] == 1 else 1
        return view(data, shape[axis], strides=[strides[axis]])
    return view(data, shape, strides=strides)
