"""The breakpoints of `gpu-break`."""

from __future__ import annotations

import functools
from typing import Callable

import gdb

from gpudiff_common.errors import Error

from ..failures import explain
from ..program import cuda_gdb
from ..scopes import Undo
from ..terminal import announce
from . import current, display, log, sites
from .trap import Choice, Trap

breakpoints: list[LaunchBreakpoint] = []

# The one whose kernel cuda-gdb is about to enter, and what undoes that.
_entering: LaunchBreakpoint | None = None
_break_on_launch = Undo()


class LaunchBreakpoint:
    def __init__(
        self,
        kernel: str | None = None,
        call: int | None = None,
        launch: int | None = None,
        when: str = "after",
        temporary: bool = False,
    ) -> None:
        """`when` is "after", "before" or "inside"."""
        if when == "inside" and not cuda_gdb.is_present():
            raise Error("only cuda-gdb can stop inside a kernel. Here, stop after it, or use --before.")
        self.when, self._is_temporary = when, temporary
        make: Callable[[str], gdb.Breakpoint]
        if when == "inside":
            make = functools.partial(_Entry, enter=self._enter)
        else:
            make = functools.partial(gdb.Breakpoint, temporary=temporary)
        self.trap = Trap(Choice(kernel, call, launch), make, when=when, saves_inputs=True)
        self.trap.on_left = _forget_entry
        self.breakpoint = self.trap.breakpoint
        self.number = self.breakpoint.number
        breakpoints[:] = [*(it for it in breakpoints if it.breakpoint.is_valid()), self]

    def __str__(self) -> str:
        return f"gpu-break {self.number}: {self.when} {self.trap.choice}"

    def delete(self) -> None:
        if self.breakpoint.is_valid():
            self.breakpoint.delete()

    def _enter(self) -> None:
        global _entering
        _entering, current.entered = self, current.at_this_stop()
        _break_on_launch.set("cuda break_on_launch", "application")

    def _show(self, launch: log.Launch) -> None:
        announce(f"\ngpu-break {self.number}, {self.when} {display.headline(launch)}\n")


class _Entry(gdb.Breakpoint):
    """It never stops on the host, and has cuda-gdb stop in the kernel."""

    def __init__(self, location: str, enter: Callable[[], None]) -> None:
        super().__init__(location)
        self._enter = enter

    def stop(self) -> bool:
        try:
            if self.ignore_count == 0:
                self._enter()
        except (Error, gdb.error) as error:
            announce(f"gpu-break {self.number}: {explain(error)}\n")
            return True
        return False


def _stop_entering() -> None:
    global _entering
    _entering = None
    _break_on_launch.__exit__()


def _forget_entry() -> None:
    _stop_entering()
    current.entered = None


def _on_stop(event: gdb.StopEvent) -> None:
    if _entering and current.entered and cuda_gdb.has_device_focus():
        entered = _entering
        _stop_entering()
        entered._show(current.entered.launch)
        if entered._is_temporary:
            entered.delete()
    for hit in [it for it in breakpoints if it.breakpoint in getattr(event, "breakpoints", ())]:
        if (hit.breakpoint.commands or "").startswith("silent"):
            sites.users_frame().select()
            continue
        hit._show(current.at_this_stop().launch)
        failure = display.failure_at_this_stop()
        announce((f"warning: {failure}\n" if failure else "") + display.python_line())
        sites.show_users_frame()


def _on_exit(event: gdb.ExitedEvent) -> None:
    _forget_entry()
    for it in breakpoints:
        reason = it.trap.end_run()
        if reason and it.breakpoint.is_valid():
            announce(f"gpu-break {it.number} was never hit: {reason}.\n")


gdb.events.stop.connect(_on_stop)
gdb.events.exited.connect(_on_exit)
