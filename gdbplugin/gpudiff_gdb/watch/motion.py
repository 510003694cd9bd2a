"""Tells a hit from a command at the prompt. gdb has no single way to ask."""

from __future__ import annotations

import gdb

_calls_under_way = 0
_is_resumed = False


def program_runs() -> bool:
    """Threads do not count as running during a call by `print`, nor after a call of ours that failed."""
    threads = (thread for inferior in gdb.inferiors() for thread in inferior.threads())
    return _is_resumed or _calls_under_way > 0 or any(thread.is_running() for thread in threads)


def _on_call(event: object) -> None:
    global _calls_under_way
    step = 1 if isinstance(event, gdb.InferiorCallPreEvent) else -1
    _calls_under_way = max(_calls_under_way + step, 0)


def _on_change(event: object) -> None:
    global _is_resumed
    if not _calls_under_way:
        _is_resumed = isinstance(event, gdb.ContinueEvent)


gdb.events.inferior_call.connect(_on_call)
gdb.events.cont.connect(_on_change)
gdb.events.stop.connect(_on_change)
gdb.events.exited.connect(_on_change)
