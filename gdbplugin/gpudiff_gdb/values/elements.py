"""What one element of an array holds: a number, lanes of numbers, or the fields of a struct."""

from __future__ import annotations

import itertools
import re
from typing import Iterator, NamedTuple

import gdb

from gpudiff_common.dtypes import FOUR_BITS

from ..buffer import Field
from . import arrays, dtypes, members, names
from .dtypes import NoDtype

MAX_FIELDS = 4096

_CUDA_VECTOR = re.compile(r"(?:u?(?:char|short|int|long|longlong)|float|double)[1-4](?:_16a|_32a)?")
_ARRAY_CLASSES = ("std::array", "cuda::std::array", "array")
_NOT_NUMBERS = {
    gdb.TYPE_CODE_PTR: "a pointer",
    gdb.TYPE_CODE_REF: "a reference",
    gdb.TYPE_CODE_RVALUE_REF: "a reference",
    gdb.TYPE_CODE_UNION: "a union",
}


class Element(NamedTuple):
    """The part of a Buffer that the element's type decides."""

    dtype: str | None = None
    lanes: tuple[int, ...] = ()
    fields: tuple[Field, ...] = ()
    struct_size: int = 0


def element_of(type_: gdb.Type) -> Element:
    """Raises NoDtype, naming the part that is no number."""
    named = dtypes.by_name(type_)
    if named:
        return Element(*named)
    dtype = dtypes.of_builtin(type_)
    if dtype:
        return Element(dtype)

    bare = type_.strip_typedefs()
    if bare.code == gdb.TYPE_CODE_VOID:
        return Element()
    if bare.code == gdb.TYPE_CODE_ARRAY:
        inner = element_of(bare.target())
        if bare.sizeof != members.length(bare) * bare.target().sizeof:
            raise NoDtype(
                f"{names.spelling(type_)} is padded or packed. Cast the pointer, and give --strides"
            )
        return inner._replace(lanes=(members.length(bare), *inner.lanes))
    if bare.code == gdb.TYPE_CODE_STRUCT:
        return _struct(type_)
    if bare.code == gdb.TYPE_CODE_PTR:
        raise NoDtype(
            f"its elements are pointers ({names.spelling(type_)}), not numbers. "
            "Name one of them, as in POINTERS[0]@N"
        )
    kind = _NOT_NUMBERS.get(bare.code, "not a number")
    raise NoDtype(f"{names.spelling(type_)} is {kind}. Cast the pointer to the type that it holds")


def _struct(type_: gdb.Type) -> Element:
    aliases = list(names.aliases(type_))
    name = aliases[-1] if aliases else "the struct"
    if members.is_incomplete(type_):
        raise NoDtype(
            f"{members.undefined(type_)}. Compile the file that defines it with -g, or cast the pointer"
        )
    if name in _ARRAY_CLASSES:
        own = members.data_fields(type_)
        if len(own) == 1 and members.code(members.field_type(own[0])) == gdb.TYPE_CODE_ARRAY:
            return element_of(members.field_type(own[0]))

    fields = tuple(itertools.islice(_flatten(type_, "", 0, name), MAX_FIELDS + 1))
    if not fields:
        raise NoDtype(f"{name} holds no numbers. Name a buffer")
    if len(fields) > MAX_FIELDS:
        raise NoDtype(f"{name} holds more than {MAX_FIELDS} numbers. Name one of its arrays")

    dtype = fields[0].dtype
    dense = len(fields) * dtypes.ITEM_SIZES[dtype] == type_.sizeof
    if dense and all(field.dtype == dtype for field in fields):
        if any(_CUDA_VECTOR.fullmatch(alias) for alias in aliases):
            return Element(dtype, (len(fields),))
        # In device code the name may not show the part type: `complex<T>`.
        if name in dtypes.COMPLEX_TEMPLATES and len(fields) == 2 and dtype in ("float32", "float64"):
            return Element(f"complex{8 * type_.sizeof}")
    return Element(fields=fields, struct_size=type_.sizeof)


def _refuse_member(owner: str, path: str, kind: str) -> NoDtype:
    return NoDtype(
        f"{owner} cannot be compared field by field: its member {path or '(anonymous)'} is {kind}. "
        "Name one object, as in *POINTER or ARRAY[0], or the member that holds the numbers"
    )


def _flatten(type_: gdb.Type, path: str, offset: int, owner: str) -> Iterator[Field]:
    try:
        dtype, lanes = dtypes.by_name(type_) or (dtypes.of_builtin(type_), ())
    except dtypes.ForeignBytes:
        raise dtypes.ForeignBytes(f"the member {path} of {owner}") from None
    except NoDtype:
        raise _refuse_member(owner, path, f"a {names.spelling(type_)}, which has no dtype") from None
    bare = type_.strip_typedefs()
    if dtype in FOUR_BITS and lanes:
        raise _refuse_member(owner, path, "packed, two numbers to a byte")
    if dtype and lanes:
        for lane in range(lanes[0]):
            yield Field(f"{path}[{lane}]", dtype, offset + lane * dtypes.ITEM_SIZES[dtype])
    elif dtype:
        yield Field(path, dtype, offset)
    elif bare.code == gdb.TYPE_CODE_ARRAY:
        if bare.dynamic and arrays.is_fortran(bare):
            raise _refuse_member(owner, path, "an allocatable or a pointer")
        item, axes = arrays.declared_axes(bare)
        # One more than the limit is enough for the caller to refuse it.
        ranges = [range(0 if members.is_empty(item) else min(axis.extent, MAX_FIELDS + 1)) for axis in axes]
        for index in itertools.product(*ranges):
            start = offset + sum(position * axis.stride for position, axis in zip(index, axes))
            yield from _flatten(item, path + "".join(f"[{position}]" for position in index), start, owner)
    elif bare.code == gdb.TYPE_CODE_STRUCT and not members.is_incomplete(bare):
        transparent = names.plain(bare.name or "") in _ARRAY_CLASSES
        for field in members.data_fields(bare):
            inner = path
            if field.name and not members.is_base(field) and not (transparent and path):
                inner = f"{path}.{field.name}" if path else field.name
            if field.bitsize:
                raise _refuse_member(owner, inner, "a bit-field")
            if field.bitpos is None or field.bitpos < 0:
                raise _refuse_member(owner, field.name or "", "a virtual base")
            # The pointer to the virtual table is no part of the user's data.
            if not field.artificial:
                yield from _flatten(members.field_type(field), inner, offset + field.bitpos // 8, owner)
    else:
        raise _refuse_member(owner, path, _NOT_NUMBERS.get(bare.code, f"a {names.spelling(type_)}"))
