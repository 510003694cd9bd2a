"""Gives the report for another library's failed assertion. It reads the traceback, and patches nothing."""

import traceback
from collections.abc import Iterator, Mapping
from typing import Any

from gpudiff.api import compare
from gpudiff.arrays import is_array
from gpudiff.assertions import functions, statements
from gpudiff.assertions.functions import Comparison
from gpudiff_common.errors import Error


def explain(failure: BaseException) -> str | None:
    """None if it is no comparison of arrays, or if it failed on something other than their values."""
    if not isinstance(failure, AssertionError):
        return None
    try:
        comparison = _find(failure)
        return _report(comparison) if comparison else None
    except Exception as error:
        # An exception here would end the whole run of the tests.
        return f"no report: {error if isinstance(error, Error) else repr(error)}"


def _find(failure: AssertionError) -> Comparison | None:
    frames = list(traceback.walk_tb(failure.__traceback__))
    # The outermost known function has the tolerances as the test gave them.
    called = next(filter(None, (functions.of_frame(frame) for frame, _ in frames)), None)
    if called:
        return called
    # unittest's assertTrue() raises in a frame of its own.
    frame, line = next(
        (frame, line) for frame, line in reversed(frames) if "__unittest" not in frame.f_globals
    )
    return statements.of_line(frame, line) or functions.of_own_helper(frame)


def _report(comparison: Comparison) -> str | None:
    for path, actual, expected in _pairs("", comparison.actual, comparison.expected):
        report = compare(actual, expected, **comparison.options)
        if not report.match:
            return comparison.heading + (f"Item {path}:\n{report}" if path else str(report))
    return None


def _pairs(path: str, actual: Any, expected: Any) -> Iterator[tuple[str, Any, Any]]:
    """Assertions also take tuples and dictionaries of arrays."""
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        for key in filter(expected.__contains__, actual):
            yield from _pairs(f"{path}[{key!r}]", actual[key], expected[key])
    elif all(isinstance(side, list | tuple) for side in (actual, expected)):
        for index, sides in enumerate(zip(actual, expected, strict=False)):
            yield from _pairs(f"{path}[{index}]", *sides)
    # To compare(), text is the name of a file.
    elif (is_array(actual) or is_array(expected)) and not any(
        isinstance(it, str) for it in (actual, expected)
    ):
        yield path, _broadcast(actual, expected), _broadcast(expected, actual)


def _broadcast(side: Any, other: Any) -> Any:
    """NumPy has made an array of a number, and to compare() only a number stands for every element."""
    return side.item() if getattr(side, "shape", None) == () and getattr(other, "shape", ()) else side
