"""Turns parsed operands and options into the requests that the engine takes."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

from ..errors import Error
from ..protocol.jobs import Compare
from ..protocol.operands import Operand
from ..protocol.options import Options


def options_of(given: Mapping[str, Any]) -> Options:
    """Leaves out those that are no concern of the engine's, such as --json."""
    values: dict[str, Any] = dict(
        (key[3:], not it) if key.startswith("no_") else (key, it) for key, it in given.items()
    )
    return Options(**{key: value for key, value in values.items() if key in Options.field_types})


def read_as(operand: Operand, given: Mapping[str, Any], prefix: str = "") -> Operand:
    """Adds what --dtype, --strides and --order, or their --ref- forms, say. A dtype overrides a cast."""
    said = {f"as_{key}": given.get(prefix + key) for key in ("dtype", "strides", "order")}
    if operand.as_strides and (said["as_strides"] or said["as_order"]):
        raise Error(f"{operand.label} has strides. Leave out --{prefix}strides and --{prefix}order.")
    return operand.replace(**{key: value for key, value in said.items() if value is not None})


def comparison(
    sides: Sequence[Operand], given: Mapping[str, Any], parse: Callable[[str], Operand]
) -> Compare:
    """`parse` reads the operands that options hold."""
    operands = [read_as(sides[0], given), read_as(sides[1], given, "ref_")]
    if given.get("truth"):
        operands.append(parse(given["truth"]))
    return Compare(operands=tuple(operands), options=options_of(given))
