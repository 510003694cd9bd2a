"""The standard output of the `gpudiff` command."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gpudiff_common.screen import allows_colour, wrapped


def has_colour() -> bool:
    return os.isatty(1) and allows_colour()


def width() -> int | None:
    """None in a pipe or a file, where lines stay whole."""
    return shutil.get_terminal_size().columns if os.isatty(1) else None


@contextmanager
def progress(is_wanted: bool) -> Iterator[Callable[[float | None], None]]:
    """One line on a terminal's standard error, which is erased at the end."""

    def draw(line: str) -> None:
        if is_wanted and os.isatty(2):
            print(f"\r{line:<24}\r", end="", file=sys.stderr, flush=True)

    try:
        yield lambda fraction: None if fraction is None else draw(f"gpudiff: working, {fraction:.0%}")
    finally:
        draw("")


def show(text: str) -> None:
    print(wrapped(text, width()), flush=True)
