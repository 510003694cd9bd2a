"""The watches of this debugger, and their summary when the program ends."""

from __future__ import annotations

import json
from typing import Callable

import gdb

from ..terminal import announce
from .breakpoint import Watch
from .score import Score

watches: list[Watch] = []
# Each gets the scores of a run that has ended.
listeners: list[Callable[[list[Score]], None]] = []


def scores() -> list[Score]:
    return [watch.score for watch in watches if watch.breakpoint.is_valid() or watch.score.hits]


def processes() -> list[gdb.Inferior]:
    """Several if gdb follows both sides of a fork. One that has ended may keep its pid for a while."""
    return [inferior for inferior in gdb.inferiors() if inferior.pid and inferior.threads()]


def _on_exit(event: gdb.ExitedEvent) -> None:
    if any(inferior != event.inferior for inferior in processes()):
        return
    for watch in watches:
        # A program that was killed, or a watch that was switched off, is expected to fall short.
        if hasattr(event, "exit_code") and watch.breakpoint.is_valid() and watch.breakpoint.enabled:
            watch.score.missing_hits = watch.check.at_exit(watch.score.hits)
    ended = scores()
    # Before the scores start afresh, or an interrupt in between would lose them.
    for listener in listeners:
        listener(ended)
    for watch in watches:
        if watch.score in ended:
            announce((json.dumps(watch.score.json()) if watch.as_json else watch.score.text()) + "\n")
        watch.end_run()
    watches[:] = [watch for watch in watches if watch.breakpoint.is_valid()]


gdb.events.exited.connect(_on_exit)
