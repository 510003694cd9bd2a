"""The standard library as libstdc++ lays it out, and its counterparts in cuda::std."""

from __future__ import annotations

import gdb

from gpudiff_common.errors import Error

from .. import members, names
from ..layout import View
from ..members import UnknownLayout, member
from ..registry import container
from ..views import corrupt, view


def _static_extent(value: gdb.Value) -> int | None:
    arguments = names.arguments(names.full_name(value.type))
    return names.static_extent(arguments[-1]) if arguments else None


@container("std::vector")
def vector(value: gdb.Value) -> View:
    start = member(value, "_M_impl._M_start")
    if members.find(start, "_M_p") is not None:
        raise Error("std::vector<bool> packs its elements into bits. Copy them to a std::vector<uint8_t>")
    data = view(start)
    end = view(member(value, "_M_impl._M_finish")).address
    limit = view(member(value, "_M_impl._M_end_of_storage")).address
    if end < data.address:
        raise corrupt("it ends before it begins")
    count, rest = divmod(end - data.address, data.item_size or 1)
    if rest or end > limit:
        raise corrupt("its end does not fit its storage")
    return data._replace(shape=(count,))


@container("std::array", "cuda::std::array")
def array(value: gdb.Value) -> View:
    elements = member(value, "_M_elems", "__elems_")
    if _static_extent(value) == 0:
        # An empty array holds a placeholder, and no pointer shows its element type.
        element = value.type.strip_typedefs().template_argument(0)
        assert isinstance(element, gdb.Type)
        return View(0, element, (0,))
    return view(elements)


@container("std::span", "cuda::std::span")
def span(value: gdb.Value) -> View:
    data = member(value, "_M_ptr", "__data_", "__data")
    extent = _static_extent(value)
    if extent is not None:
        return view(data, extent)
    return view(data, member(value, "_M_extent._M_extent_value", "__size_", "__size"))


@container("std::valarray")
def valarray(value: gdb.Value) -> View:
    return view(member(value, "_M_data"), member(value, "_M_size"))


@container("std::shared_ptr")
def shared_ptr(value: gdb.Value) -> View:
    return view(member(value, "_M_ptr"))


@container("std::unique_ptr")
def unique_ptr(value: gdb.Value) -> View:
    # The pointer is the head of a tuple, and the deleter in its tail has a member of the same name.
    part = member(value, "_M_t._M_t", "_M_t")
    while members.code(part.type) == gdb.TYPE_CODE_STRUCT and members.data_fields(part.type):
        last = members.data_fields(part.type)[-1]
        part = part[last]
        if last.name == "_M_head_impl":
            return view(part)
    raise UnknownLayout(value.type, "no member _M_head_impl")


@container("__gnu_cxx::__normal_iterator")
def iterator(value: gdb.Value) -> View:
    return view(member(value, "_M_current"))
