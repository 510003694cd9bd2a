"""Changes to the debugger's state that are always undone."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Callable, Iterator

import gdb

if TYPE_CHECKING:
    import threading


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

    def set(self, name: str, value: str | bool) -> None:
        before = _text(gdb.parameter(name))
        if before != _text(value):
            self.add(lambda: run(f"set {name} {before}"))
            run(f"set {name} {_text(value)}")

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
    return "unlimited" if value is None else str(value)


def run(command: str) -> str:
    """Runs a command without showing its output."""
    return gdb.execute(command, to_string=True) or ""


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
