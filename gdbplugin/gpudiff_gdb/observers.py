"""Lets scripts and `gpudiff run` learn of comparisons and failures that the user's own commands cause."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Callable, Iterator

if TYPE_CHECKING:
    from gpudiff_common.protocol.jobs import CheckResult
    from gpudiff_common.protocol.messages import Failure

# Gets the result of a comparison, or the failure of any command of ours.
Observer = Callable[["CheckResult | Failure"], None]

_observers: list[Observer] = []


@contextlib.contextmanager
def observing(observer: Observer) -> Iterator[None]:
    """Only the innermost is told, so that nothing counts twice."""
    _observers.append(observer)
    try:
        yield
    finally:
        _observers.pop()


def tell(result: CheckResult | Failure) -> None:
    if _observers:
        _observers[-1](result)
