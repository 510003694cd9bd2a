"""The launch that the present stop is at, or inside."""

from __future__ import annotations

import re
import struct
from typing import List, NamedTuple, Sequence

import gdb

from gpudiff_common.errors import Error

from ..program import cuda_gdb
from ..scopes import frame_kept, run
from . import availability, cubin, log
from .log import Kernel, Launch

# Rows of an address, a size, and the address of the copy, which is 0 if there was no room for one.
Inputs = List[Sequence[int]]


class Current(NamedTuple):
    launch: Launch
    inputs: Inputs | None = None
    has_started: bool = True


# What `gpu-break --inside` has let run, until it has finished.
entered: Current | None = None


def at_this_stop() -> Current:
    if gdb.selected_thread() is None and not cuda_gdb.has_device_focus():
        raise Error("the program is not running. Stop it at a launch: `gpu-break KERNEL`, and then `run`.")
    if cuda_gdb.has_device_focus():
        with frame_kept():
            return _inside_kernel()
    found = log.of(gdb.selected_inferior())
    message = found.message() if found else None
    number = found.header.observed_launch if found and message else 0
    if not (found and message and number):
        availability.require_followed()
        raise Error("this stop is not at a launch. Stop at one with `gpu-break KERNEL`.")
    said = message.get("message", {})
    (launch,) = found.launches(range(number, number + 1))
    return Current(launch, said.get("inputs"), said.get("when") not in ("before", "inside"))


def _inside_kernel() -> Current:
    """The host may be many launches ahead, so the arguments are read from the GPU."""
    frame = gdb.newest_frame()
    while (outer := frame.older()) is not None:
        frame = outer
    place = re.search(r" in section \.text\.(\S+) of (.*)", run(f"info symbol {frame.pc():#x}"))
    try:
        with open(place[2] if place else "", "rb") as file:
            layout = place and cubin.parameters_of(file.read(), place[1])
    except (OSError, struct.error):
        layout = None
    if not (place and layout):
        raise Error("this kernel's code does not say where its parameters are. Stop after it with gpu-break.")
    symbol, (start, parameters) = place[1], layout
    size = parameters[-1].offset + parameters[-1].size if parameters else 0
    arguments = cuda_gdb.read("parameter", start, size) if size else b""

    def values(data: bytes | None) -> list[bytes] | None:
        return None if data is None else [data[it.offset : it.offset + it.size] for it in parameters]

    if (
        entered
        and entered.launch.kernel.symbol == symbol
        and values(entered.launch.arguments) == values(arguments)
    ):
        return entered._replace(has_started=True)
    found = log.of(gdb.selected_inferior())
    alike = (
        [it for it in found.last_launches(log.LAUNCHES_KEPT) if it.kernel.symbol == symbol] if found else []
    )
    same = [it for it in alike if values(it.arguments) in (None, values(arguments))]
    kernel = (
        alike[-1].kernel
        if alike
        else Kernel((frame.name() or symbol).partition("(")[0], symbol, symbol, None)
    )
    if [it[:2] for it in kernel.parameters or ()] != [it[:2] for it in parameters]:
        kernel = kernel._replace(parameters=parameters)
    launch = same[0] if len(same) == 1 else Launch(kernel, None)
    return Current(launch._replace(kernel=kernel, arguments=arguments))
