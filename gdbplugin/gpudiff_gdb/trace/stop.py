"""Runs the program to the launch of a finding, with memory filled and rounding undone as in the search."""

from __future__ import annotations

import json
from typing import Any, Mapping

import gdb

from gpudiff_common.errors import Error

from .. import terminal
from ..blame import suspects
from ..launches import arming, current, display, sites
from ..launches.breakpoint import LaunchBreakpoint
from ..program import rerun
from ..scopes import Undo
from . import good


def go_to(plan: Mapping[str, Any], quiet: bool = False) -> None:
    wanted = plan["launch"]
    with Undo() as undo:
        rerun.suspend_users_stops(undo)
        rerun.set_environment(plan["environment"], undo)
        undo.add(arming.arm({"kind": "trace", "file": plan["settings"]}, lambda _: False).disarm)
        point = LaunchBreakpoint(launch=wanted["number"])
        undo.add(point.delete)
        failure = rerun.resume_until(lambda: point.breakpoint.hit_count > 0)
    if failure:
        raise Error(
            f"under the debugger the program {failure} before launch {wanted['number']:,} had finished."
        )
    launch = current.at_this_stop().launch
    if launch.kernel.symbol != wanted["symbol"]:
        raise Error(
            f"the program took another course under the debugger: launch {wanted['number']:,} is now "
            f"{launch.kernel.name}. Try `gpu-break {wanted['kernel']} --call {wanted['call']}`."
        )
    good.keep(launch, plan["good_arguments"])
    if plan["suspect"]:
        suspects.remember_traced(plan["suspect"], launch)
    if quiet:
        sites.users_frame().select()
        return
    terminal.write(f"\nStopped after {display.headline(launch)}\n{display.python_line()}")
    sites.show_users_frame()
    operands = "arg:N, before:N and good:N" if plan["good_arguments"] else "arg:N and before:N"
    terminal.write(f"{operands} are its arguments.\n")
    if hint := suspects.hint():
        terminal.write(hint + "\n")


def from_file(path: str) -> None:
    """For `gpudiff trace --debug`."""
    try:
        with open(path) as file:
            go_to(json.load(file))
    except Error as error:
        gdb.write(f"gpudiff trace: {error}\n", gdb.STDERR)
