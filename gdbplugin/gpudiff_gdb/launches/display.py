"""A launch as text and as JSON."""

from __future__ import annotations

import linecache
import math
from typing import Any

import gdb

from .. import settings
from . import current, log
from .arguments import Argument, arguments_of
from .log import Launch
from .sites import Sources

_MOST_POINTERS = 12
_LONGEST_TYPE = 60


def _dimensions(extents: tuple[int, ...]) -> str:
    shown = list(extents)
    while len(shown) > 1 and shown[-1] == 1:
        shown.pop()
    return str(shown[0]) if len(shown) == 1 else f"({','.join(map(str, shown))})"


def plain_integer(argument: Argument) -> int | None:
    """The value of a scalar of unknown type, if as a float it would be zero, denormal or an unusual NaN."""
    mantissa_bits = {1: 8, 2: 7, 4: 23, 8: 52}[len(argument.data)]
    word = argument.word(signed=True)
    return word if abs(word) < 1 << mantissa_bits else None


def _argument_text(argument: Argument) -> str:
    if argument.is_pointer:
        return f"{argument.word():#x}"
    value = argument.number()
    if value is not None:
        return f"{value:.7g}" if isinstance(value, float) else str(int(value))
    if argument.is_scalar:
        integer = plain_integer(argument)
        return f"bits {argument.word():#x}" if integer is None else str(integer)
    pointers = [f"+{offset}: {address:#x}" for offset, address in argument.pointers_inside()]
    more = ["..."] * (len(pointers) > _MOST_POINTERS)
    return "{" + ", ".join([f"{len(argument.data)} bytes", *pointers[:_MOST_POINTERS], *more]) + "}"


def argument_row(argument: Argument) -> str:
    declared = " ".join(filter(None, [(argument.type_name or "")[:_LONGEST_TYPE], argument.name]))
    return f"  arg:{argument.position}  {declared}{' = ' if declared else ''}{_argument_text(argument)}"


def call_text(launch: Launch) -> str:
    """As in CUDA C++."""
    arguments = arguments_of(launch)
    listed = "arguments not kept" if arguments is None else ", ".join(map(_argument_text, arguments))
    shape = f"<<<{_dimensions(launch.grid)}, {_dimensions(launch.block)}>>>" if launch.grid else ""
    return f"{launch.kernel.name}{shape}({listed})"


def origin_text(launch: Launch, sources: Sources) -> str:
    source = sources.of(launch.site, launch.kernel.name)
    parts = [
        f"call {launch.call:,}",
        launch.in_graph and "in a graph",
        source and f"from {source}",
        launch.error and f"refused with CUDA error {launch.error}",
    ]
    return ", ".join(str(part) for part in parts if part)


def headline(launch: Launch, sources: Sources | None = None) -> str:
    if launch.number is None:
        return call_text(launch)
    return f"launch {launch.number:,}: {origin_text(launch, sources or Sources())}\n  {call_text(launch)}"


def failure_at_this_stop() -> str | None:
    """What went wrong with the launch that this stop on the host is at."""
    found = log.of(gdb.selected_inferior())
    said = ((found and found.message()) or {}).get("message", {})
    if said.get("refusal"):
        return f"the kernel did not run: the driver refused the launch with {said['refusal']}."
    if said.get("fault"):
        return f"the GPU has faulted, in this launch or an earlier one: {said['fault']}."
    if said.get("is_unfinished"):
        return (
            f"the work on the launch's stream did not finish within {settings.timeout():g} s. It may be "
            "waiting for the host or a later launch. If it is only slow: set gpu-compare timeout SECONDS"
        )
    return None


def python_line() -> str:
    """Of the launch at this stop, with its newline. Empty unless Python made it."""
    python = current.at_this_stop().launch.site.python
    if not python:
        return ""
    linecache.checkcache(python[0])
    return f"Python {python[0]}:{python[1]}\t{linecache.getline(*python).strip()}\n"


def _argument_json(argument: Argument) -> dict[str, Any]:
    value = argument.word() if argument.is_pointer else argument.number()
    return {
        "name": argument.name,
        "type": argument.type_name,
        "bytes": argument.data.hex(),
        "is_pointer": argument.is_pointer,
        "value": str(value) if isinstance(value, float) and not math.isfinite(value) else value,
        "pointers": [
            {"offset": offset, "address": address} for offset, address in argument.pointers_inside()
        ],
    }


def to_json(launch: Launch, sources: Sources | None = None) -> dict[str, Any]:
    arguments = arguments_of(launch)
    return {
        "number": launch.number,
        "kernel": launch.kernel.name,
        "call": launch.call,
        "grid": list(launch.grid),
        "block": list(launch.block),
        "source": (sources or Sources()).of(launch.site, launch.kernel.name),
        "signature": launch.kernel.signature,
        "stream": launch.stream,
        "in_graph": launch.in_graph,
        "error": launch.error,
        "arguments": None if arguments is None else list(map(_argument_json, arguments)),
    }
