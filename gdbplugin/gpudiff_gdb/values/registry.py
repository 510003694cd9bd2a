"""The adapters, each of which knows one kind of container."""

from __future__ import annotations

from typing import Callable, Protocol

import gdb

from . import members, names
from .layout import View

Reader = Callable[[gdb.Value], View]


class Adapter(Protocol):
    def knows(self, type_: gdb.Type) -> bool:
        """Whether this adapter reads the type, which has no typedef or reference on top."""

    def view(self, value: gdb.Value) -> View:
        """The buffer that a value of that type describes."""


_adapters: list[Adapter] = []
_readers: dict[str, Reader] = {}
_unscoped_readers: dict[str, dict[str, Reader]] = {}


def register(adapter: Adapter) -> None:
    """Add an adapter that is asked before all earlier ones, and before every `container`."""
    _adapters.insert(0, adapter)


def container(*type_names: str) -> Callable[[Reader], Reader]:
    """Decorate a function from a value of one of these classes to its `view`.

    A name has its namespaces and no template arguments. `Name *` stands for a pointer to the class.
    A later function replaces an earlier one of the same name.
    """

    def decorate(reader: Reader) -> Reader:
        for type_name in type_names:
            name = names.plain(type_name.rstrip("* ")) + ("*" if type_name.endswith("*") else "")
            _readers[name] = reader
            if "::" in name:
                _unscoped_readers.setdefault(names.unscoped(name), {})[name] = reader
        return reader

    return decorate


def _keys(type_: gdb.Type) -> list[str]:
    bare = type_.strip_typedefs()
    if bare.code == gdb.TYPE_CODE_PTR:
        return [name + "*" for name in names.aliases(bare.target())]
    return list(names.aliases(type_))


def adapt(value: gdb.Value) -> View | None:
    """The view that an adapter gives of this value, if one knows its type."""
    bare = value.type.strip_typedefs()
    for adapter in _adapters:
        if adapter.knows(bare):
            return adapter.view(value)
    keys = _keys(value.type)
    for key in keys:
        if key in _readers:
            return _readers[key](value)
    if bare.code != gdb.TYPE_CODE_STRUCT:
        return None

    # Device code has no namespaces, so `Matrix` may be Eigen's or anyone's: the members decide.
    for reader in _unscoped_readers.get(keys[-1], {}).values() if keys else ():
        try:
            return reader(value)
        except members.UnknownLayout:
            continue
        except gdb.error as error:
            if "no member named" not in str(error):
                raise

    # A class that adds no data to its base is that base.
    parts = [field for field in members.data_fields(bare) if not members.is_empty(members.field_type(field))]
    if len(parts) == 1 and members.is_base(parts[0]):
        return adapt(value[parts[0]])
    return None
