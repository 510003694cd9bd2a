"""The element that `gpu-blame` is asked about, and the one that it takes when given none."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import Element

from ..launches import availability, log
from ..program import events, maps, rerun
from . import position


class Suspect(NamedTuple):
    element: Element
    allocation: log.Allocation
    position: position.Position
    executable: str | None
    maps: maps.Maps
    added_variables: dict[str, str]
    is_from_trace: bool = False

    def settings(self) -> dict[str, Any]:
        """As native/inferior/blame/settings.cpp reads them."""
        return {
            "element": self.element.as_json(),
            "allocation": self.allocation.number,
            "allocation_size": self.allocation.size,
            "offset": self.element.address - self.allocation.base,
            "launches": self.position.launches,
            "transfers": self.position.transfers,
            "was_unfinished": self.position.is_in_kernel,
            "was_traced": self.is_from_trace,
        }


_ALTERNATIVE = "Name one: `gpu-blame OPERAND --at I,J` or `gpu-blame LVALUE`."

# Each is a suspect, or says why there is none.
_compared: Suspect | str = f"no comparison or trace has found a wrong element yet. {_ALTERNATIVE}"
_latest: Suspect | str = _compared


def name_of(element: Element) -> str:
    index = f"[{', '.join(map(str, element.index))}]" if element.index else ""
    return element.label + index + element.field


def require_rerunnable() -> None:
    inferior = gdb.selected_inferior()
    kind = events.target_kind(inferior)
    if kind == "core":
        raise Error(
            "a core dump cannot be run again. Start the program with `run`, stop where the value is wrong, "
            "and ask there."
        )
    if kind != "native":
        raise Error("a remote program cannot be followed. Run the debugger on the program's own machine.")
    if inferior.pid and inferior.was_attached:
        raise Error(
            "after `attach` the program's earlier launches are not known, so they cannot be repeated. Start "
            "it with `run`, stop where the value is wrong, and ask there."
        )
    availability.require_followed()


def at_this_stop(element: Element, mapped: maps.Maps | None = None) -> Suspect:
    """`mapped` saves reading the program's map again."""
    require_rerunnable()
    inferior = gdb.selected_inferior()
    found = log.of(inferior)
    holder = found.allocation_at(element.address) if found else None
    mapped = mapped or maps.of_local(inferior.pid, inferior.pid)
    if found and holder:
        executable = gdb.selected_inferior().progspace.filename
        return Suspect(element, holder, position.present(found), executable, mapped, rerun.added_variables())
    if mapped.host_range(element.address):
        raise Error(
            f"{name_of(element)} is in host memory. If it is a copy, ask about the device buffer that it "
            f"came from. Otherwise use a watchpoint: `watch *(char *) {element.address:#x}`, and `run`."
        )
    raise Error(
        f"{name_of(element)} is in no allocation that the host made, so it cannot be found in another run. "
        "For a __device__ variable, or for shared or local memory, break in the kernel with "
        "`gpu-break KERNEL --inside`."
    )


def remember(element: Element | None, mapped: maps.Maps | None = None, is_from_trace: bool = False) -> None:
    """The first suspect of a comparison or a trace, at the stop where it was found."""
    global _compared, _latest
    origin = "trace" if is_from_trace else "comparison"
    try:
        if element is None:
            raise Error(f"the last {origin} found no wrong element in the program. {_ALTERNATIVE}")
        _compared = at_this_stop(element, mapped)._replace(is_from_trace=is_from_trace)
    except (Error, gdb.error, OSError) as error:
        _compared = str(error)
    _latest = _compared


def remember_traced(found: Mapping[str, Any], launch: log.Launch) -> None:
    """At the stop after the guilty launch. `found` is the suspect of the trace's plan."""
    assert launch.kernel.parameters and launch.arguments
    start = launch.kernel.parameters[found["argument"]].offset + found["offset"]
    pointer = int.from_bytes(launch.arguments[start : start + 8], "little")
    element = Element(
        label=found["label"],
        dtype=found["dtype"],
        address=pointer + found["bytes_from_pointer"],
        value=found["value"],
        index=(found["index"],),
        shape=(found["count"],),
        strides=(found["size"],),
    )
    remember(element, is_from_trace=True)


def hint() -> str | None:
    if isinstance(_compared, str):
        return None
    return f"Next: gpu-blame finds the thread and line that wrote {name_of(_compared.element)}."


def note_question(suspect: Suspect) -> None:
    global _latest
    _latest = suspect


def default(is_for_listed_writer: bool) -> Suspect:
    """A writer's number refers to the last list, whichever element that was of."""
    suspect = _latest if is_for_listed_writer else _compared
    if isinstance(suspect, str):
        raise Error(suspect)
    if suspect.executable != gdb.selected_inferior().progspace.filename:
        raise Error(f"the last comparison was of another program. {_ALTERNATIVE}")
    require_rerunnable()
    return suspect
