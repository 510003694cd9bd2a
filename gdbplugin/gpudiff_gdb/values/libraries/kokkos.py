"""Kokkos::View, in its classic form and in the one built on mdspan (Kokkos 4.7 and later)."""

from __future__ import annotations

import gdb

from gpudiff_common.errors import Error

from .. import members, names
from ..layout import View, dense_strides
from ..members import UnknownLayout, member
from ..registry import container
from ..views import view

_ORDERS = {
    "LayoutLeft": "F",
    "layout_left": "F",
    "layout_left_padded": "F",
    "LayoutRight": "C",
    "layout_right": "C",
    "layout_right_padded": "C",
    "LayoutStride": "strided",
    "layout_stride": "strided",
}
# The accessors that read element i at data[i], or leave it to one that they wrap.
_PLAIN_ACCESSORS = {
    "Kokkos::default_accessor",
    "Kokkos::Impl::AtomicAccessorRelaxed",
}
_ACCESSOR_WRAPPERS = {"Kokkos::Impl::SpaceAwareAccessor", "Kokkos::Impl::ReferenceCountedAccessor"}


def _order(layout: str) -> str:
    name = names.plain(layout)
    known = name.startswith("Kokkos::") or "::" not in name
    if not known or names.unscoped(name) not in _ORDERS:
        raise Error(
            f"this View uses {name}, which only the program can evaluate. "
            "deep_copy it to a LayoutLeft or LayoutRight View and compare that"
        )
    return _ORDERS[names.unscoped(name)]


def _numbers(value: gdb.Value | None) -> list[int]:
    return [] if value is None else [int(leaf) for leaf in members.leaves(value)]


def _shape(value: gdb.Value, static: list[int | None], numbers: list[int]) -> list[int]:
    """Takes the run-time extents off the front of `numbers`."""
    if len(numbers) < static.count(None):
        raise UnknownLayout(value.type, "too few extents")
    return [numbers.pop(0) if extent is None else extent for extent in static]


@container("Kokkos::View")
def kokkos_view(value: gdb.Value) -> View:
    mapping = member(value, "m_map")
    return _on_mdspan(value, mapping) if members.find(mapping, "m_impl_offset") is None else _classic(value)


def _classic(value: gdb.Value) -> View:
    # Sacado and Stokhos specialise the mapping, to hide an axis inside each element.
    members.check_members(member(value, "m_map"), "m_impl_handle", "m_impl_offset")
    offset = member(value, "m_map.m_impl_offset")
    dimensions = member(offset, "m_dim")
    order = _order(names.arguments(names.full_name(offset.type))[1])
    members.check_members(offset, "m_dim", "m_stride")
    # Here 0 marks an extent that is set at run time.
    static = [
        names.integer_argument(text) or None for text in names.arguments(names.full_name(dimensions.type))
    ]
    shape = _shape(value, static, _numbers(dimensions))
    strides = _numbers(members.find(offset, "m_stride"))
    if not strides and order != "strided":
        strides = list(dense_strides(shape, 1, order))
    elif order == "F":
        strides = [1, *dense_strides(shape[1:], strides[0], "F")]
    elif order == "C":
        # The stored stride is that of the first axis, and the others are dense.
        strides = [strides[0], *dense_strides(shape[1:])]
    # An Atomic view wraps its pointer as `ptr`, and a RandomAccess view of CUDA memory as `m_ptr`.
    data = member(value, "m_map.m_impl_handle.ptr", "m_map.m_impl_handle.m_ptr", "m_map.m_impl_handle")
    return view(data, shape, strides=strides)


def _on_mdspan(value: gdb.Value, mapping: gdb.Value) -> View:
    data = member(value, "m_ptr.m_handle", "m_ptr")
    bases = [field for field in members.data_fields(value.type) if members.is_base(field)]
    policies = names.arguments(members.base_name(bases[0])) if bases else ()
    if len(policies) != 4:
        raise UnknownLayout(value.type, "no BasicView base")
    order, accessor = _order(policies[2]), policies[3]
    while names.plain(accessor) in _ACCESSOR_WRAPPERS:
        accessor = names.arguments(accessor)[-1]
    if names.plain(accessor) not in _PLAIN_ACCESSORS:
        raise UnknownLayout(value.type, f"it reads through {names.plain(accessor)}")
    static = [names.static_extent(text) for text in names.arguments(policies[1])[1:]]

    padded = members.find(mapping, "padded_stride")
    numbers = _numbers(mapping if padded is None else member(mapping, "exts"))
    shape = _shape(value, static, numbers)
    if order == "strided":
        return view(data, shape, strides=numbers)
    allocated = list(shape)
    if padded is not None and len(shape) > 1:
        stride = _numbers(padded)
        if len(stride) != 1:
            raise UnknownLayout(value.type, "padding fixed at compile time")
        allocated[0 if order == "F" else -1] = stride[0]
    return view(data, shape, strides=dense_strides(allocated, 1, order))
