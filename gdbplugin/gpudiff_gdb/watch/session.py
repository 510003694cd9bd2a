"""The watches of this debugger, and their summary when the program ends."""

from __future__ import annotations

from typing import Callable

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.records import dumps

from ..failures import explain
from ..terminal import announce
from .breakpoint import Watch
from .score import Score

watches: list[Watch] = []
# Each gets the scores of a run that has ended.
listeners: list[Callable[[list[Score]], None]] = []


def scores() -> list[Score]:
    for watch in watches:
        watch.catch_up()
    return [watch.score for watch in watches if watch.breakpoint.is_valid() or watch.score.hits]


def processes() -> list[gdb.Inferior]:
    """Several if gdb follows both sides of a fork. One that has ended may keep its pid for a while."""
    return [inferior for inferior in gdb.inferiors() if inferior.pid and inferior.threads()]


def _find_next_checks(active: list[Watch], inferior: int) -> None:
    """At once, even if other processes run on: the reference does not wait long for one that has ended."""
    for partners in {it.partners for it in active if it.partners and it.partners.inferior == inferior}:
        paired = [watch.score for watch in active if watch.partners == partners]
        try:
            next_check = partners.find_next_check()
        except (Error, KeyboardInterrupt) as error:
            for score in paired:
                score.warn(f"the reference may have more checks: {explain(error)}")
            continue
        for score in paired:
            score.missing_hits = next_check


def _on_exit(event: gdb.ExitedEvent) -> None:
    # A program that was killed, or a watch that was switched off, is expected to fall short.
    was_killed = not hasattr(event, "exit_code")
    active = [it for it in watches if not was_killed and it.breakpoint.is_valid() and it.breakpoint.enabled]
    _find_next_checks(active, event.inferior.num)
    alive = [inferior for inferior in processes() if inferior != event.inferior]
    for watch in watches:
        watch.catch_up()
        watch.before_summary()
        hits = watch.counter.end(event.inferior, alive)
        if hits and watch in active:
            watch.score.missing_hits = watch.check.at_exit(hits) or watch.score.missing_hits
    if alive:
        return
    ended = scores()
    # Before the scores start afresh, or an interrupt in between would lose them.
    for listener in listeners:
        listener(ended)
    for watch in watches:
        if watch.score in ended:
            announce((dumps(watch.score.summary()) if watch.as_json else watch.score.text()) + "\n")
        watch.end_run()
    watches[:] = [watch for watch in watches if watch.breakpoint.is_valid()]


gdb.events.exited.connect(_on_exit)
