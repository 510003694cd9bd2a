"""mdspan, read by the order of its numbers: the members' names change with every release."""

from __future__ import annotations

import re

import gdb

from gpudiff_common.errors import Error

from .. import members, names
from ..layout import View
from ..members import UnknownLayout
from ..registry import container
from ..views import view

_SCOPES = ("std", "std::experimental", "cuda::std", "Kokkos")
_LAYOUTS = {f"{scope}::layout_{kind}": kind for scope in _SCOPES for kind in ("right", "left", "stride")}
_PLAIN_ACCESSORS = {f"{scope}::{kind}_accessor" for scope in _SCOPES for kind in ("default", "aligned")}
_ACCESSOR_WRAPPER = re.compile(r"cuda::(?:__)?(?:host|device|managed|restrict)_accessor")


def _policies(type_: gdb.Type) -> tuple[str, ...]:
    """The names of the extents, the layout and the accessor."""
    name = names.full_name(type_)
    if "::" in names.plain(name):
        return names.arguments(name)[1:]
    # Device code spells the arguments as the source did, aliases included. The base has them resolved.
    for field in members.data_fields(type_):
        if members.is_base(field):
            stored = names.arguments(members.base_name(field))
            if len(stored) == 3 and names.arguments(stored[1]):
                layout = names.plain(stored[1]).rpartition("::")[0]
                return names.arguments(stored[1])[0], layout, stored[2]
    raise UnknownLayout(type_, "its policies are not recorded")


@container(*(f"{scope}::mdspan" for scope in _SCOPES))
def mdspan(value: gdb.Value) -> View:
    extents, layout, accessor = _policies(value.type)
    while _ACCESSOR_WRAPPER.fullmatch(names.plain(accessor)):
        accessor = names.arguments(accessor)[0]
    for policy, known in ((layout, _LAYOUTS), (accessor, _PLAIN_ACCESSORS)):
        if names.plain(policy) not in known:
            raise Error(
                f"this mdspan uses {names.plain(policy)}, which only the program can evaluate. "
                "Give its data pointer, as POINTER@(R,C) with --strides"
            )
    kind = _LAYOUTS[names.plain(layout)]
    static = [names.static_extent(extent) for extent in names.arguments(extents)[1:]]

    leaves = list(members.leaves(value))
    pointers = [leaf for leaf in leaves if members.code(leaf.type) == gdb.TYPE_CODE_PTR]
    numbers = [int(leaf) for leaf in leaves if members.code(leaf.type) != gdb.TYPE_CODE_PTR]
    expected = static.count(None) + (len(static) if kind == "stride" else 0)
    if len(pointers) != 1 or len(numbers) != expected:
        raise UnknownLayout(value.type, f"{len(numbers)} extents and strides in place of {expected}")
    shape = [numbers.pop(0) if extent is None else extent for extent in static]
    if kind == "stride":
        return view(pointers[0], shape, strides=numbers)
    return view(pointers[0], shape, order="F" if kind == "left" else "C")
