"""The paths in operands: `FILE` and `FILE:KEY`."""

from __future__ import annotations

import os
import re

from ..formats import READ_SUFFIXES, RESERVED_SUFFIXES

_RESERVED = re.compile(
    rf"(.+?(?:{'|'.join(map(re.escape, RESERVED_SUFFIXES))}))(?::(?!:)(.*))?$", re.I | re.S
)
# A colon after a question mark, or in `::`, is C++.
_KEYED = re.compile(r"([^:?]+):(?!:)(.*)$", re.S)


def absolute_path(path: str) -> str:
    """The engine does not follow the debugger's `cd`."""
    return os.path.join(os.getcwd(), os.path.expanduser(path))


def is_file_name(text: str) -> bool:
    """Whether it ends in the suffix of a format that gpudiff reads."""
    return text.lower().endswith(READ_SUFFIXES)


def split_key(text: str) -> tuple[str, str | None]:
    keyed = _KEYED.match(text)
    if keyed and os.path.isfile(absolute_path(keyed[1])) and not os.path.exists(absolute_path(text)):
        return keyed[1], keyed[2]
    found = _RESERVED.match(text) or (keyed if keyed and is_file_name(keyed[1]) else None)
    return (found[1], found[2]) if found else (text, None)


def has_reserved_suffix_or_key(text: str) -> bool:
    """Such a word is a file, whatever it might mean in the program."""
    return bool(_RESERVED.match(text)) or split_key(text)[1] is not None
