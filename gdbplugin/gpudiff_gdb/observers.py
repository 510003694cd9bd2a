"""Lets watches and `gpudiff run` take part in the user's own commands, to which gdb passes only a line."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Callable, Iterator, Protocol, TypeVar

if TYPE_CHECKING:
    from gpudiff_common.protocol.jobs import ArrayRequest, CheckResult
    from gpudiff_common.protocol.messages import Failure, R

    Proceed = Callable[[ArrayRequest[R]], R]

# Gets the result of a comparison, or the failure of any command of ours.
Observer = Callable[["CheckResult | Failure"], None]


class Interceptor(Protocol):
    def run(self, request: ArrayRequest[R], proceed: Proceed[R]) -> R:
        """Stands around each job. `proceed` runs it."""


_T = TypeVar("_T")
_observers: list[Observer] = []
_interceptors: list[Interceptor] = []


@contextlib.contextmanager
def _pushed(stack: list[_T], item: _T) -> Iterator[None]:
    stack.append(item)
    try:
        yield
    finally:
        stack.pop()


def observing(observer: Observer) -> contextlib.AbstractContextManager[None]:
    """Only the innermost is told, so that nothing counts twice."""
    return _pushed(_observers, observer)


def is_observed() -> bool:
    return bool(_observers)


def tell(result: CheckResult | Failure) -> None:
    if _observers:
        _observers[-1](result)


def intercepting(interceptor: Interceptor) -> contextlib.AbstractContextManager[None]:
    return _pushed(_interceptors, interceptor)


def interceptor() -> Interceptor | None:
    """There is one during each hit of a watch."""
    return _interceptors[-1] if _interceptors else None
