"""Runs the program again on behalf of a command, under the debugger or without it."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
from typing import Callable, Mapping, NamedTuple

import gdb

from gpudiff_common.errors import Error

from .. import terminal
from ..scopes import Undo, run
from . import cuda_gdb, events

_FATAL_SIGNALS = ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGFPE", "SIGILL", "CUDA_")

# What set_environment has in force, and what it had for the run with that pid.
_added: dict[str, str] = {}
_added_by_pid: dict[int, dict[str, str]] = {}


def ask_to_discard(command: str) -> None:
    """Ends the present run, if the user agrees. gdb asks only where `run` would."""
    if not gdb.selected_inferior().pid:
        return
    if not (gdb.parameter("confirm") and terminal.is_interactive()):
        return discard()
    terminal.write(f"{command} runs the program again: this stop is lost, and its effects are repeated.\n")
    with Undo() as undo:
        undo.set("print inferior-events", False)
        try:
            gdb.execute("kill", from_tty=True)
        except gdb.error as error:
            if "Not confirmed" not in str(error):
                raise
            raise Error("the program was not restarted.") from None


def discard() -> None:
    if gdb.selected_inferior().pid:
        run("kill")


def suspend_users_stops(undo: Undo) -> None:
    with contextlib.suppress(RuntimeError):  # New in gdb 12.
        undo.set("suppress-cli-notifications", True)
    for point in gdb.breakpoints():
        if point.visible and point.enabled:
            undo.add(lambda point=point: setattr(point, "enabled", True))  # type: ignore[misc]
            point.enabled = False
    if cuda_gdb.is_present():
        undo.set("cuda break_on_launch", "none")


def set_environment(variables: Mapping[str, str], undo: Undo) -> None:
    """For the runs that start before `undo` ends."""
    before = _environment()
    undo.add(_added.clear)
    _added.update(variables)
    for name, value in variables.items():
        restore = f"set environment {name}={before[name]}" if name in before else f"unset environment {name}"
        undo.add(functools.partial(run, restore))
        run(f"set environment {name}={value}")


def added_variables() -> dict[str, str]:
    """What a command of ours gave the present run. Another run needs them too, to be like it."""
    return _added_by_pid.get(gdb.selected_inferior().pid, {})


def resume_until(is_there: Callable[[], bool]) -> str | None:
    """Starts or continues the program, without gdb's remarks. Says what happened if it did not get there."""
    inferior = gdb.selected_inferior()
    while True:
        if inferior.pid:
            run("continue")
        else:
            run("run")
            _added_by_pid[inferior.pid] = dict(_added)
        if is_there():
            return None
        if not gdb.selected_inferior().pid:
            return "ended"
        signal = events.current_stop().signal or ""
        if signal == "SIGINT":
            raise KeyboardInterrupt
        if signal.startswith(_FATAL_SIGNALS):
            return f"got {signal}"


class Start(NamedTuple):
    command: list[str]
    environment: dict[str, str]
    directory: str


def how_to_start() -> Start:
    """As `run` would start the program, through a shell that it replaces."""
    program = shlex.quote(_executable())
    # Before gdb 14, the parameter lacks what --args gave.
    arguments = run("show args").partition('"')[2].rpartition('"')[0]
    line = f"exec {gdb.parameter('exec-wrapper') or ''} {program} {arguments}"
    if device := gdb.parameter("inferior-tty"):
        line = f"exec <>{shlex.quote(str(device))} >&0 2>&0; {line}"
    directory = os.path.expanduser(str(gdb.parameter("cwd") or "."))
    return Start([os.environ.get("SHELL") or "/bin/sh", "-c", line], _environment(), directory)


def _executable() -> str:
    """With its links unresolved, as a virtual environment's Python needs. Only gdb 14 has this in its API."""
    row = run(f"info inferiors {gdb.selected_inferior().num}").splitlines()[1]
    return "/" + row.partition(" /")[2].rstrip()


def _environment() -> dict[str, str]:
    listing = "\n" + run("show environment")
    found = {}
    # A value of several lines, such as a shell's exported function, can only have been inherited.
    for name, value in os.environ.items():
        if "\n" in value and (entry := f"\n{name}={value}\n") in listing:
            found[name] = value
            listing = listing.replace(entry, "\n", 1)
    return {**found, **dict(line.split("=", 1) for line in listing.split("\n") if "=" in line)}
