"""Brings chosen launches to a breakpoint of the user's, and follows that breakpoint's state."""

from __future__ import annotations

import difflib
import itertools
from typing import Any, Callable, NamedTuple

import gdb

from gpudiff_common.errors import Error

from ..terminal import announce
from . import arming, log

_traps: list[Trap] = []
# In rotation: the observer of a deleted breakpoint may still send a message for the present launch.
_places = itertools.cycle(range(1, log.BREAKPOINTS + 1))


class Choice(NamedTuple):
    """Which launches. Each part narrows them down unless it is None."""

    kernel: str | None = None
    call: int | None = None
    launch: int | None = None

    def __str__(self) -> str:
        parts = [
            self.launch and f"launch {self.launch:,}",
            self.call and f"call {self.call:,}",
            self.kernel,
        ]
        return " of ".join(str(part) for part in parts if part)


class Trap:
    def __init__(
        self, choice: Choice, make_breakpoint: Callable[[str], gdb.Breakpoint], **settings: object
    ) -> None:
        """`make_breakpoint` gets the location. `settings` go to the observer; see stop.hpp."""
        taken = {trap._place for trap in _traps}
        if len(taken) == log.BREAKPOINTS:
            raise Error(f"at most {log.BREAKPOINTS} breakpoints and watches can be on launches. Delete one.")
        self._place: int = next(place for place in _places if place not in taken)
        self.choice = choice
        self.on_left: Callable[[], None] = lambda: None
        # Gets why some launches were not seen, and how many of the chosen ones are known to be among them.
        # It says whether to stop.
        self.on_missed: Callable[[str, int], bool] = self._announce_missed
        self._told: set[str] = set()
        self._last_word: dict[str, Any] | None = None
        self._armed = arming.arm(
            {"kind": "stop", "breakpoint": self._place, **choice._asdict(), **settings}, self._on_message
        )
        try:
            self.breakpoint = arming.quietly(lambda: make_breakpoint(arming.location_of(self._place)))
        except BaseException:
            self._armed.disarm()
            raise
        self.breakpoint.silent = True
        _traps.append(self)

    def _on_message(self, message: dict[str, Any]) -> bool:
        if "left" in message:
            self.on_left()
        elif "missed" in message:
            return self.on_missed(message["reason"], message["missed"])
        elif "failure" in message:
            return self.on_missed(f"gpudiff failed in the program: {message['failure']}", 1)
        elif self._armed.is_enabled:
            self._last_word = message
        return False

    def _announce_missed(self, reason: str, count: int) -> bool:
        if reason not in self._told:
            self._told.add(reason)
            verb = "missed" if count else "may have missed"
            announce(f"warning: gpu-break {self.breakpoint.number} {verb} {self.choice}: {reason}.\n")
        return False

    def why_too_late(self) -> str | None:
        """If the one launch that is chosen has been made in this run."""
        found, (_, _, launch) = log.of(gdb.selected_inferior()), self.choice
        header = found and found.header
        if header and launch and launch <= header.launches and launch != header.observed_launch:
            return f"the program is already at launch {header.launches:,}"
        return None

    def end_run(self) -> str | None:
        """Why none of the launches came, if the program said so as it ended."""
        said, self._last_word = self._last_word, None
        self._told.clear()
        if said is None:
            return None
        kernel, call, launch = self.choice
        if not kernel or not said["launches"] or (launch or 0) > said["launches"]:
            return f"the program made {said['launches']:,} launch{'' if said['launches'] == 1 else 'es'}"
        if not said["calls"]:
            nearest = ", ".join(_nearest(kernel, said["names"]))
            return f"no kernel matches {kernel}. The nearest that ran: {nearest}"
        if call or launch:
            return f"{kernel} had {said['calls']:,} call{'' if said['calls'] == 1 else 's'}"
        return f"{kernel} did not run while this was enabled"


def _nearest(pattern: str, names: list[str]) -> list[str]:
    wanted = pattern.strip("*").lower()

    def likeness(name: str) -> tuple[bool, float]:
        plain = name.rpartition("::")[2].lower()
        return wanted in name.lower(), difflib.SequenceMatcher(None, wanted, plain).ratio()

    return sorted(names, key=likeness, reverse=True)[:3]


def _on_modified(point: gdb.Breakpoint) -> None:
    for trap in _traps:
        if trap.breakpoint is point:
            trap._armed.set_enabled(point.enabled)


def _on_deleted(point: gdb.Breakpoint) -> None:
    for trap in [trap for trap in _traps if trap.breakpoint is point]:
        _traps.remove(trap)
        trap._armed.disarm()


gdb.events.breakpoint_modified.connect(_on_modified)
gdb.events.breakpoint_deleted.connect(_on_deleted)
