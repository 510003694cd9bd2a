"""Chooses a row of the table of formats, by suffix or by content, and finds the row's functions."""

import os
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, BinaryIO

from gpudiff.formats.unread import UNREAD, Unread
from gpudiff_common.errors import Error
from gpudiff_common.formats import FORMATS, Format

_MAGIC_BYTES = 4096


def function(name: str | None) -> Callable[..., Any]:
    """Its module is imported on first use."""
    assert name
    module, member = name.rsplit(".", 1)
    found: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), member)
    return found


def by_suffix(path: str) -> Format | None:
    return next((row for row in FORMATS if path.lower().endswith(row.suffixes)), None)


def unread_format(file: BinaryIO) -> Unread | None:
    head = os.pread(file.fileno(), _MAGIC_BYTES, 0)
    return next((row for row in UNREAD if re.match(row.magic, head, re.DOTALL)), None)


def by_content(file: BinaryIO) -> Format | None:
    head = os.pread(file.fileno(), _MAGIC_BYTES, 0)
    if head.startswith(b"version https://git-lfs"):
        raise Error("it is a Git LFS pointer, not the data; run: git lfs pull")
    return next((row for row in FORMATS if row.magic and re.match(row.magic, head, re.DOTALL)), None)
