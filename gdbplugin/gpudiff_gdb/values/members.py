"""Reading the members of a class, the same way in host and device code."""

from __future__ import annotations

from typing import Iterator

import gdb

from gpudiff_common.errors import Error

from . import names

# In device code nvcc describes a base class as a member named by this prefix and the mangled type.
_DEVICE_BASE = "__b_"
_REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
_AGGREGATES = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)


class UnknownLayout(Error):
    """A class has the name that an adapter knows, and other contents."""

    def __init__(self, type_: gdb.Type, detail: str) -> None:
        super().__init__(
            f"this {names.plain(names.full_name(type_))} is laid out in a way that gpudiff does not know "
            f"({detail}). Give its data pointer and extent: POINTER@N"
        )


def code(type_: gdb.Type) -> int:
    return type_.strip_typedefs().code


def referent(value: gdb.Value) -> gdb.Value:
    return value.referenced_value() if code(value.type) in _REFERENCES else value


def data_fields(type_: gdb.Type) -> list[gdb.Field]:
    """The bases and members that an object holds. Static members have no position."""
    return [field for field in type_.strip_typedefs().fields() if hasattr(field, "bitpos")]


def field_type(field: gdb.Field) -> gdb.Type:
    assert field.type is not None, "only enumerators have no type"
    return field.type


def is_base(field: gdb.Field) -> bool:
    return field.is_base_class or (field.name or "").startswith(_DEVICE_BASE)


def base_name(field: gdb.Field) -> str:
    """A base's name with namespaces and resolved arguments, which in device code only mangling keeps."""
    if field.is_base_class:
        return names.full_name(field_type(field))
    return names.demangle((field.name or "")[len(_DEVICE_BASE) :])


def is_incomplete(type_: gdb.Type) -> bool:
    """Whether the debug information only declares this class."""
    type_ = type_.strip_typedefs()
    return type_.code in _AGGREGATES and not type_.sizeof and not type_.fields()


def undefined(type_: gdb.Type) -> str:
    return f"the debug information has no definition of {names.plain(names.full_name(type_))}"


def is_empty(type_: gdb.Type) -> bool:
    return (
        code(type_) == gdb.TYPE_CODE_STRUCT
        and not is_incomplete(type_)
        and all(is_empty(field_type(field)) for field in data_fields(type_))
    )


def _path_to(type_: gdb.Type, name: str) -> list[gdb.Field] | None:
    if code(type_) not in _AGGREGATES:
        return None
    fields = data_fields(type_)
    for field in fields:
        if field.name == name and not field.is_base_class:
            return [field]
    for field in fields:
        if is_base(field) or not field.name:
            path = _path_to(field_type(field), name)
            if path:
                return [field, *path]
    return None


def find(value: gdb.Value, name: str) -> gdb.Value | None:
    """A member of the class or of its bases, still unread."""
    path = _path_to(value.type, name)
    if path is None:
        return None
    for field in path:
        value = value[field]
    return value


def member(value: gdb.Value, *spellings: str) -> gdb.Value:
    """The member at the first of these dotted paths that exists. Unlike `value[name]`, it sees inherited
    members in device code too."""
    for path in spellings:
        found: gdb.Value | None = value
        for name in path.split("."):
            found = None if found is None else find(found, name)
        if found is not None:
            return found
    if is_incomplete(value.type):
        raise Error(f"{undefined(value.type)}. Compile the file that defines it with -g")
    raise UnknownLayout(value.type, f"no member {spellings[0]}")


def check_members(value: gdb.Value, *known: str) -> None:
    """Refuses a class that itself declares other data than this, which may change what the rest means."""
    for field in data_fields(value.type):
        if field.name not in known and not is_base(field) and not is_empty(field_type(field)):
            raise UnknownLayout(value.type, f"it also has {field.name}")


def integers(array: gdb.Value, count: int, start: int = 0) -> list[int]:
    """Elements of a container's own table of extents or strides."""
    return [int(array[index]) for index in range(start, start + count)]


def leaves(value: gdb.Value) -> Iterator[gdb.Value]:
    """Every number and pointer inside a small object, in the order of declaration."""
    type_ = value.type.strip_typedefs()
    if type_.code == gdb.TYPE_CODE_STRUCT:
        for field in data_fields(type_):
            if not is_empty(field_type(field)):
                yield from leaves(value[field])
    elif type_.code == gdb.TYPE_CODE_ARRAY:
        for index in range(length(type_)):
            yield from leaves(value[index])
    else:
        yield value


def length(array: gdb.Type) -> int:
    """0 for an array of unknown bound, whose range gdb gives as (0, 0)."""
    if not array.sizeof:
        return 0
    low, high = array.strip_typedefs().range()
    return high - low + 1


def enumerator(value: gdb.Value) -> str | None:
    """The name of an enum's value."""
    number = int(value)
    fields = value.type.strip_typedefs().fields()
    return next((field.name for field in fields if field.enumval == number), None)
