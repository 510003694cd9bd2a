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


def _on_exit(event: gdb.ExitedEvent) -> None:
    # After a fork that gdb follows on both sides, the run lasts until the last process ends.
    if any(inferior.pid and inferior != event.inferior for inferior in gdb.inferiors()):
        return
    for watch in watches:
        # A program that was killed, or a watch that was switched off, is expected to fall short.
        if hasattr(event, "exit_code") and watch.breakpoint.is_valid() and watch.breakpoint.enabled:
            watch.score.missing_hits = watch.check.missing_hits(watch.score.hits)
    ended = scores()
    for watch in watches:
        if watch.score in ended:
            announce((json.dumps(watch.score.json()) if watch.as_json else watch.score.text()) + "\n")
        watch.end_run()
    watches[:] = [watch for watch in watches if watch.breakpoint.is_valid()]
    for listener in listeners:
        listener(ended)


gdb.events.exited.connect(_on_exit)
