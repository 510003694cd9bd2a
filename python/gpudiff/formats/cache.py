"""Spares a library from parsing a whole file again for each of its arrays."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, BinaryIO, TypeVar

_T = TypeVar("_T")
_parsed: ContextVar[dict[tuple[object, ...], Any]] = ContextVar("parsed")


@contextmanager
def parsing_once() -> Iterator[None]:
    """While this is open, each `cached` function runs once for a file."""
    token = _parsed.set({})
    try:
        yield
    finally:
        _parsed.reset(token)


def cached(parse: Callable[[BinaryIO], _T]) -> Callable[[BinaryIO], _T]:
    @wraps(parse)
    def lookup(file: BinaryIO) -> _T:
        status = os.fstat(file.fileno())
        key = (parse, status.st_dev, status.st_ino, status.st_mtime_ns, status.st_size)
        parsed: dict[tuple[object, ...], _T] = _parsed.get({})
        if key not in parsed:
            parsed[key] = parse(file)
        return parsed[key]

    return lookup
