"""The standard output of the `gpudiff` command."""

import os
import shutil

from gpudiff_common.screen import allows_colour, wrapped


def has_colour() -> bool:
    return os.isatty(1) and allows_colour()


def width() -> int | None:
    """None in a pipe or a file, where lines stay whole."""
    return shutil.get_terminal_size().columns if os.isatty(1) else None


def show(text: str) -> None:
    print(wrapped(text, width()), flush=True)
