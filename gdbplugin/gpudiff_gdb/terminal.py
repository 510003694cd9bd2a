"""What kind of screen the output goes to."""

from __future__ import annotations

import functools
import os
import re
import signal
import sys
import time

import gdb

from gpudiff_common.screen import allows_colour, wrapped

from .signals import is_pending


@functools.lru_cache(maxsize=None)
def is_interactive() -> bool:
    """False in batch, under MI and DAP, and when redirected. Only gdb's own arguments tell."""
    with open("/proc/self/cmdline", errors="replace") as file:
        arguments = re.split(r"\0--?args\0", file.read())[0].replace("\0", " ")
    return os.isatty(1) and not re.search(r" --?(batch|i(nterpreter)?[= ](mi|dap))", arguments)


def has_colour() -> bool:
    if not (is_interactive() and allows_colour()):
        return False
    try:
        return bool(gdb.parameter("style enabled"))
    except RuntimeError:  # A debugger built without styles.
        return False


def width() -> int | None:
    """gdb's own, which follows the window and the TUI, and is unlimited while output is captured."""
    columns = gdb.parameter("width") if is_interactive() else None
    # After a line that fills the last column, the TUI leaves an empty one.
    return columns - 1 if isinstance(columns, int) and columns > 1 else None


def write(text: str) -> None:
    gdb.write(wrapped(text, width()))


def announce(text: str) -> None:
    """Writes while the program runs. DAP discards gdb's output during a launch, but forwards descriptor 1."""
    if "gdb.dap" in sys.modules:
        with open(1, "w", encoding="utf-8", errors="replace", closefd=False) as console:
            console.write(text)
    else:
        write(text)
        gdb.flush()


def _ctrl_c_went_to_program() -> bool:
    """Inside Breakpoint.stop() the program still has the terminal, and the signal waits there."""
    thread = gdb.selected_thread()
    return thread is not None and thread.is_running() and is_pending(signal.SIGINT, thread.ptid[0])


class Progress:
    """A line that appears after a second of work, and is erased at the end."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._fraction: float | None = None
        self._width = 0

    def __enter__(self) -> Progress:
        return self

    def show(self, fraction: float | None = None, doing: str = "working") -> None:
        self._fraction = self._fraction if fraction is None else fraction
        seconds = time.monotonic() - self._started
        if seconds > 1 and _ctrl_c_went_to_program():
            raise KeyboardInterrupt
        if seconds > 1 and is_interactive():
            done = "" if self._fraction is None else f"{self._fraction:.0%}, "
            self._draw(f"gpudiff: {doing}, {done}{seconds:.0f} s (Ctrl-C stops)")

    def _draw(self, line: str) -> None:
        # One that wraps could not be erased.
        line = line[: width()]
        gdb.write(f"\r{line:<{self._width}}\r")
        gdb.flush()
        self._width = len(line)

    def __exit__(self, *_: object) -> None:
        if self._width:
            self._draw("")
