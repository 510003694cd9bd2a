"""Makes the `View` of a pointer, an array or a container."""

from __future__ import annotations

import re
from typing import Iterable, SupportsInt

import gdb

from gpudiff_common.errors import Error

from ..scopes import standard_settings
from . import arrays, dtypes, members, names, registry
from .layout import View, dense_strides


def corrupt(detail: str) -> Error:
    return Error(
        f"{detail}: the object is corrupt or not constructed yet. Stop after the line that constructs it"
    )


def view(
    data: gdb.Value,
    shape: SupportsInt | Iterable[SupportsInt] | None = None,
    *,
    strides: Iterable[SupportsInt] | None = None,
    byte_strides: Iterable[SupportsInt] | None = None,
    order: str = "C",
    offset: SupportsInt = 0,
    dtype: str | None = None,
) -> View:
    """Describe a container's data. Every number may be a gdb.Value.

    data: a pointer, an array or a known container, whose own layout holds if `shape` is left out.
    shape: a count, or the extents.
    strides, byte_strides, order: at most one of them. `strides` count elements; `order` is "C" or "F".
    offset: elements to skip.
    dtype: the name of the elements' dtype, where the type of `data` does not tell it.
    """
    source = locate(data)
    if source is None:
        raise members.UnknownLayout(data.type, "it is no pointer, array or known container")
    if order not in ("C", "F"):
        raise Error(f'view(): order is "C" or "F", not {order!r}')
    layouts = (strides is not None) + (byte_strides is not None) + (order == "F")
    if layouts > 1:
        raise Error("view(): give one of strides, byte_strides and order")

    result = source
    if dtype is not None:
        dtypes.check_dtype(dtype)
        result = result._replace(element=dtype)
    if shape is None:
        if layouts or (source.shape is not None and (int(offset) or result.item_size != source.item_size)):
            raise Error("view(): these arguments need a shape")
        return result._replace(address=source.address + int(offset) * result.item_size)

    extents = tuple(map(int, shape)) if isinstance(shape, Iterable) else (int(shape),)
    steps = None if byte_strides is None else tuple(map(int, byte_strides))
    if strides is not None:
        steps = tuple(int(stride) * result.item_size for stride in strides)
    elif order == "F":
        steps = dense_strides(extents, result.item_size, "F")
    if steps is not None and len(steps) != len(extents):
        raise Error(f"view(): {len(steps)} strides do not fit the shape {extents}")

    # An offset must not hide a null pointer.
    skipped = int(offset) * result.item_size if source.address or source.space != "generic" else 0
    result = result._replace(address=source.address + skipped, shape=extents, strides=steps)
    if source.shape is not None and 0 not in extents:
        (low, high), (first, last) = result.reach(), source.reach()
        if skipped + low < first or skipped + high > last:
            raise corrupt(f"its shape {extents} does not fit its storage of {last - first} bytes")
    return result


def locate(value: gdb.Value) -> View | None:
    """The data of a known container, a pointer or an array. None for any other value."""
    value = members.referent(value)
    adapted: object = registry.adapt(value)
    if isinstance(adapted, View):
        return adapted
    if adapted is not None:
        raise Error(f"the adapter for {names.spelling(value.type)} must return view(...)")
    type_ = value.type.strip_typedefs()
    if type_.code == gdb.TYPE_CODE_PTR:
        if arrays.is_array(type_.target()) and arrays.is_fortran(type_.target()):
            return _fortran_array(value.dereference())
        return View(int(value), type_.target(), space=names.address_space(type_.target()))
    if not arrays.is_array(type_):
        return None
    return _fortran_array(value) if arrays.is_fortran(type_) else _c_array(value)


def _c_array(value: gdb.Value) -> View:
    whole = in_place(value)
    if not members.length(value.type):
        # `extern __shared__ float tile[]` or a flexible member: no more than a pointer.
        return whole._replace(element=value.type.strip_typedefs().target(), shape=None)
    return _with_axes(whole, *arrays.declared_axes(value.type))


def _fortran_array(value: gdb.Value) -> View:
    # gdb shows a colon for the bounds of an array that has no storage, and a star for unknown ones.
    with standard_settings("fortran"):
        bounds = str(value.type.strip_typedefs()).rpartition("(")[2]
    if re.fullmatch(r":(,:)*\)", bounds):
        raise Error("it is not allocated or associated. Stop after the line that does that")
    whole = in_place(value)
    element, axes = arrays.declared_axes(value.type)
    if "*" in bounds and len(axes) > 1:
        raise Error(
            "its size is assumed or zero. Name its first element, as in A(1,1)@(R,C), and give --order F"
        )
    if "*" in bounds:
        return whole._replace(element=element, shape=None)
    if not value.type.sizeof:
        return whole._replace(element=element, shape=(0,) * len(axes))
    element, axes, address = arrays.fortran_axes(value)
    return _with_axes(whole._replace(address=address), element, axes)


def _with_axes(whole: View, element: gdb.Type, axes: list[arrays.Axis]) -> View:
    shape, strides = tuple(axis.extent for axis in axes), tuple(axis.stride for axis in axes)
    is_dense = strides == dense_strides(shape, element.sizeof)
    return whole._replace(element=element, shape=shape, strides=None if is_dense else strides)


def in_place(value: gdb.Value) -> View:
    """The value itself, as one element."""
    space = names.address_space(value.type)
    address = None if space == "register" else value.address
    if address is not None:
        return View(int(address), value.type, (), space=space)
    # Asked last, because older debuggers fetch the value to answer.
    if value.is_optimized_out:
        raise optimised_out()
    raise Error(
        "it has no address: it is held in registers, or computed. "
        "Name data in memory, or rebuild with -O0 (-G for device code)"
    )


def explained(error: gdb.error) -> Error:
    """What it means to the user that gdb could not read a value."""
    return optimised_out() if "optimized out" in str(error) else Error(str(error))


def optimised_out() -> Error:
    return Error(
        "it is optimised out here, in whole or in part. "
        "Stop where it is in use, or rebuild with -O0 (-G for device code)"
    )
