"""Lets scripts and `gpudiff run` learn of comparisons and failures that the user's own commands cause."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Dict, Iterator

# Gets the engine's result of a comparison, or {"error": MESSAGE} for any command of ours that failed.
Observer = Callable[[Dict[str, Any]], None]

_observers: list[Observer] = []


@contextlib.contextmanager
def observing(observer: Observer) -> Iterator[None]:
    """Only the innermost is told, so that nothing counts twice."""
    _observers.append(observer)
    try:
        yield
    finally:
        _observers.pop()


def tell(result: dict[str, Any]) -> None:
    if _observers:
        _observers[-1](result)
