"""Classes without an adapter: read one that plainly holds a pointer and a size, and guess at no other."""

from __future__ import annotations

import re
from typing import Iterator

import gdb

from gpudiff_common.errors import Error

from . import members, names
from .dtypes import NoDtype
from .elements import element_of
from .layout import View
from .views import corrupt, locate, view

_SIZE = re.compile(
    r"n|sz|size|count|len|length|num|numel|(?:n|num)(?:elem|element|item|value)s?|elementcount"
)
_CAPACITY = re.compile(r"cap|capacity")
# Members that have no bearing on where the elements are, by their names.
_SERVICES = re.compile(
    r"(?:memory|mem)?(?:pool|resource)|alloc|allocator|arena|mr|stream|event|mutex|ctx|context|owner"
)
_TAGS = re.compile(r"(?:device|dev|gpu)(?:id|index)?|id|owns?|owned|refs|refcount|alignment")
_TEXTS = ("name", "label")
_NEVER_EXTENTS = (gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_FLT)


def _word(name: str) -> str:
    """`m_numElements`, `_num_elements` and `mNumElements` are one word."""
    return re.sub(r"^_*(?:[mM]_|m(?=[A-Z]))|_", "", name).lower()


def _members(value: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
    for field in members.data_fields(value.type):
        type_ = members.field_type(field)
        if field.artificial or members.is_empty(type_):
            continue
        if members.is_base(field) or not field.name:
            yield from _members(value[field])
        else:
            yield field.name, members.referent(value[field])


def _data(value: gdb.Value) -> View | None:
    try:
        return locate(value)
    except Error:
        return None


def _is_bookkeeping(word: str, data: View | None) -> bool:
    """`int device` and `Pool* pool` are; `float* device` and `float* pool` are not."""
    if word in _TEXTS:
        return data is None or _dtype(data) in ("int8", "uint8")
    if _SERVICES.fullmatch(word):
        return data is None or _dtype(data) is None
    return data is None and _TAGS.fullmatch(word) is not None


def _dtype(data: View) -> str | None:
    try:
        return data.element if isinstance(data.element, str) else element_of(data.element).dtype
    except NoDtype:
        return None


def guess(value: gdb.Value, label: str) -> View | None:
    """None if the class holds no buffer at all; an Error with the candidates if it is not plain."""
    sources: dict[str, tuple[gdb.Value, View]] = {}
    counts: dict[str, gdb.Value] = {}
    capacity = None
    plain = True
    for name, item in _members(value):
        code, word = members.code(item.type), _word(name)
        data = _data(item)
        if code in _NEVER_EXTENTS or _is_bookkeeping(word, data):
            continue
        if data is not None:
            sources[name] = item, data
        elif code == gdb.TYPE_CODE_INT and _CAPACITY.fullmatch(word):
            capacity = item
        elif code == gdb.TYPE_CODE_INT:
            counts[name] = item
        else:
            plain = False
    if not sources:
        return None

    if plain and len(sources) == len(counts) == 1:
        ((pointer, data),), ((name, size),) = sources.values(), counts.items()
        # The size of untyped memory may count bytes or elements.
        typed = isinstance(data.element, str) or members.code(data.element) != gdb.TYPE_CODE_VOID
        if typed and data.shape is None and data.pitch is None and _SIZE.fullmatch(_word(name)):
            if capacity is not None and int(size) > int(capacity):
                raise corrupt(f"its size {int(size)} exceeds its capacity {int(capacity)}")
            return view(pointer, size)

    owner = label if re.fullmatch(r"[\w.:\[\]]+", label) else f"({label})"
    first, (_, data) = next(iter(sources.items()))
    example = f"{owner}.{first}" + ("@N" if data.shape is None else "")
    raise Error(
        f"{names.plain(names.full_name(value.type)) or 'it'} is not plainly one pointer and one size. "
        f"Candidates for the data: {', '.join(sources)}; for the extent: {', '.join(counts) or 'none'}. "
        f"Name them, as in {example}, or describe the class with @container in your init file"
    )
