"""How far a run has come, in terms that hold for the next run too."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

import gdb

from gpudiff_common.errors import Error

from ..launches import current, log
from ..program import cuda_gdb, events, maps
from ..scopes import run


class Place(NamedTuple):
    """The host's instruction at which the user was stopped, and the frame that was selected."""

    address: int
    level: int

    def select_frame(self) -> None:
        with contextlib.suppress(gdb.error):
            run(f"select-frame level {self.level}")


class Position(NamedTuple):
    launches: int
    transfers: int
    is_in_kernel: bool = False
    is_before_call: bool = False  # Stopped ahead of the next launch or transfer.
    place: Place | None = None


def present(found: log.Log) -> Position:
    header = found.header
    if cuda_gdb.has_device_focus():
        # The host may be many launches ahead of the kernel.
        number = header.observed_launch
        with contextlib.suppress(Error):
            number = number or current.at_this_stop().launch.number or 0
        return Position(number or header.launches, 0, is_in_kernel=True)
    message = found.message()
    if message is None:
        return Position(header.launches, header.transfers, place=_present_place())
    if message.get("message", {}).get("when") != "before":
        return Position(header.launches, header.transfers)
    # A call is counted before it is made.
    is_launch = header.observed_launch != 0
    return Position(header.launches - is_launch, header.transfers - (not is_launch), is_before_call=True)


def _present_place() -> Place | None:
    """None where the next run need not come by, as after Ctrl-C."""
    stop = events.current_stop()
    if stop.signal or stop.thread != gdb.selected_thread():
        return None
    return Place(gdb.newest_frame().pc(), gdb.selected_frame().level())


def translate(address: int, source: maps.Maps, target: maps.Maps) -> int | None:
    """An address of code in one run, as it is in another."""
    region = source.at(address)
    if not region or not region.path:
        return None
    old, new = (
        next((it.start for it in mapped.regions if it.path == region.path), None)
        for mapped in (source, target)
    )
    return None if old is None or new is None else address - old + new
