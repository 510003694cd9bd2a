"""Immutable records, and their JSON."""

from __future__ import annotations

import json
import typing
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from ..errors import Error

if TYPE_CHECKING:
    from typing_extensions import Self, dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda cls: cls


_T = TypeVar("_T")

# By name, for the native bindings.
RECORDS: dict[str, type[Record]] = {}


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Record:
    """Works as a frozen dataclass with keyword-only fields.

    Python 3.8 has no such fields, and each dataclass would add a millisecond to the first command.
    """

    # A base of several kinds, such as Operand, names the key that tells them apart. Each kind has a `tag`.
    tag_key: ClassVar[str] = ""
    tag: ClassVar[str] = ""
    field_types: ClassVar[dict[str, Any]] = {}
    field_defaults: ClassVar[dict[str, object]] = {}

    def __init_subclass__(cls, tag: str = "") -> None:
        super().__init_subclass__()
        cls.tag = tag
        # Before Python 3.10, a class without annotations of its own shows those of its base.
        own = {name: hint for name, hint in cls.__annotations__.items() if name not in vars(Record)}
        cls.field_types = {**cls.field_types, **own}
        cls.field_defaults = {name: getattr(cls, name) for name in cls.field_types if hasattr(cls, name)}
        RECORDS[cls.__name__] = cls

    def __init__(self, **values: object) -> None:
        fields = {**self.field_defaults, **values}
        if faults := fields.keys() ^ self.field_types.keys():
            raise TypeError(f"{type(self).__name__} has missing or unknown fields: {sorted(faults)}")
        vars(self).update(fields)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; use replace()")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(frozenset(vars(self).items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in vars(self).items())})"

    def replace(self, **changes: object) -> Self:
        return type(self)(**{**vars(self), **changes})

    def as_json(self) -> dict[str, Any]:
        """The tag, and the fields that differ from their defaults. Records inside are left as they are."""
        defaults = self.field_defaults
        fields = {key: it for key, it in vars(self).items() if key not in defaults or it != defaults[key]}
        return {self.tag_key: self.tag, **fields} if self.tag else fields


def dumps(value: object) -> str:
    """JSON text of anything that may hold records."""
    return json.dumps(value, default=Record.as_json)


def decode(kind: type[_T], value: object) -> _T:
    """From parsed JSON. Unknown keys are ignored."""
    try:
        result: _T = _decode(kind, value)
    except (TypeError, ValueError) as fault:
        raise Error(f"a message is malformed: {fault}. Install the same gpudiff on both sides.") from None
    return result


def _decode(kind: Any, value: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any:
        return value
    if origin is typing.Union:
        return None if value is None else _decode(arguments[0], value)
    if origin is typing.Literal:
        if value not in arguments:
            raise ValueError(f"{value!r} is none of {arguments}")
        return value
    if origin is dict:
        return {key: _decode(arguments[1], item) for key, item in _expect(dict, value).items()}
    if origin is tuple:
        return tuple(_decode(arguments[0], item) for item in _expect(list, value))
    if issubclass(kind, tuple):  # A NamedTuple is a row.
        return kind(*map(_decode, kind.__annotations__.values(), _expect(list, value)))
    if issubclass(kind, Record):
        kind = _kind_of(kind, _expect(dict, value))
        types = kind.field_types
        return kind(**{key: _decode(types[key], item) for key, item in value.items() if key in types})
    return float(value) if kind is float and type(value) is int else _expect(kind, value)


def _expect(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise TypeError(f"a {type(value).__name__} stands in place of a {kind.__name__}")
    return value


def _kind_of(base: type[Record], value: dict[str, Any]) -> type[Record]:
    if base.tag or not base.tag_key:
        return base
    tag = value.get(base.tag_key)
    for kind in RECORDS.values():
        if kind.tag == tag and issubclass(kind, base):
            return kind
    raise ValueError(f"unknown {base.__name__.lower()} {tag!r}")
