"""Changes to the debugger's state that are always undone."""

from __future__ import annotations

import contextlib
import re
from typing import TYPE_CHECKING, Callable, Iterator

import gdb

if TYPE_CHECKING:
    import threading

# The settings that change how gdb reads a command or prints its answer, with their defaults.
_STANDARD: dict[str, str | int] = {
    "trace-commands": False,
    "verbose": False,
    "input-radix": 10,
    "output-radix": 10,
    "backtrace limit": "unlimited",
    "check range": "auto",
    "disassembly-flavor": "att",
    "fortran repack-array-slices": False,
    "multiple-symbols": "all",
    "print address": True,
    "print demangle": True,
}
_STANDARD_VALUE_SIZE = 1 << 16


class Undo:
    """Runs its steps in reverse on the way out: all of them, whatever fails and despite Ctrl-C.

    A step that is interrupted runs again, so it must be safe to repeat. Add it before making the change.
    """

    def __init__(self) -> None:
        self._steps: list[Callable[[], object]] = []

    def __enter__(self) -> Undo:
        return self

    def add(self, step: Callable[[], object]) -> None:
        self._steps.append(step)

    def set(self, name: str, value: str | int) -> None:
        before, after = _text(gdb.parameter(name)), _text(value)
        if before != after:
            self.add(lambda: capture(f"set {name} {before}"))
            capture(f"set {name} {after}")

    def __exit__(self, *_: object) -> None:
        interrupted = False
        while self._steps:
            try:
                self._steps[-1]()
            except KeyboardInterrupt:
                interrupted = True
                continue
            except (gdb.error, OSError, RuntimeError):
                pass  # What it would restore is gone, as when the program has died.
            self._steps.pop()
        if interrupted:
            raise KeyboardInterrupt


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int):
        return hex(value)  # This means the same in every radix.
    return "unlimited" if value is None else str(value)


def capture(command: str) -> str:
    """Runs a command under the user's own settings, without showing its output."""
    return gdb.execute(command, to_string=True) or ""


def current_language() -> str:
    # gdb.current_language needs gdb 13.
    found = re.search(r'([\w+-]+)"', capture("show language"))
    return found[1] if found else "unknown"


@contextlib.contextmanager
def standard_settings(language: str = "c") -> Iterator[None]:
    """Inside, gdb reads and prints as it does by default, whatever the user has set.

    C++ will do for "c". The language "auto" is that of the selected frame.
    """
    with Undo() as undo:
        # First, because some languages cannot read the numbers that the other settings are given in.
        if language != "c" or current_language() not in ("c", "c++"):
            undo.set("language", language)
        for name, value in _STANDARD.items():
            undo.set(name, value)
        value_size = gdb.parameter("max-value-size")
        if isinstance(value_size, int) and 0 < value_size < _STANDARD_VALUE_SIZE:
            undo.set("max-value-size", _STANDARD_VALUE_SIZE)
        yield


def run(command: str) -> str:
    """Runs a command of our own, without showing its output."""
    with standard_settings():
        return capture(command)


def evaluate(expression: str) -> gdb.Value:
    """Evaluates an expression of our own, which is in C."""
    with standard_settings():
        return gdb.parse_and_eval(expression)


def keep_selection(undo: Undo) -> None:
    """The selected thread and frame come back."""
    thread, frame = gdb.selected_thread(), gdb.selected_frame()
    undo.add(frame.select)
    undo.add(thread.switch)


@contextlib.contextmanager
def frame_kept() -> Iterator[None]:
    """In a kernel, cuda-gdb returns to the innermost frame whenever it has looked at host memory."""
    level = gdb.selected_frame().level() if gdb.selected_thread() else 0
    try:
        yield
    finally:
        if level and gdb.selected_thread() and gdb.selected_frame().level() != level:
            run(f"select-frame level {level}")


def start_quietly(thread: threading.Thread) -> None:
    """With signals blocked: the debugger relies on getting SIGCHLD in its main thread."""
    import signal

    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        thread.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
