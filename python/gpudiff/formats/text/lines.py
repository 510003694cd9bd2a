"""Splits a text file into lines of bounded length."""

import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from gpudiff.formats.decoding import is_binary, open_text
from gpudiff.formats.text.marker import Marker, parse_marker
from gpudiff_common.errors import Error

# The number of a line, its text, and whether it ends here: a long line comes in several parts.
Line = tuple[int, str, bool]

_PART = 1 << 18
# A spreadsheet's #N/A or #DIV/0! is a bad value, which must not hide its row as a comment.
_COMMENT = re.compile(r'\s*"?#(?!N/A|[A-Z/0]+[!?]|#*[,;\t]\s*[-+]?\d)|```')


def read_lines(file: BinaryIO, name: str | None = None) -> Iterator[Line]:
    """The lines that are not comments; with `name`, only those under the marker of that name."""
    wanted, in_comment, at_start = name is None, False, True
    for line in _all_lines(file):
        text = line[1]
        if at_start:
            in_comment = ("#" in text or "`" in text) and _COMMENT.match(text) is not None
            if in_comment and name is not None and (marker := parse_marker(text)):
                if wanted:
                    return
                wanted = marker.name == name
        if wanted and not in_comment:
            yield line
        at_start = line[2]


def read_markers(file: BinaryIO) -> Iterator[Marker]:
    """The markers of a file that starts with one. Only named ones can be followed by more."""
    named = False
    for _, text, _ in _all_lines(file):
        if text.startswith(("#", '"#')) and (marker := parse_marker(text)):
            yield marker
            named = marker.name is not None
            if not named:
                return
        elif not named and text.strip() and not _COMMENT.match(text):
            return


def _all_lines(file: BinaryIO) -> Iterator[Line]:
    if is_binary(file):
        raise Error("it holds binary data, not text; to read raw bytes, put file: before the path")
    with open_text(file) as stream:
        number, ended = 1, True
        for text in iter(partial(stream.readline, _PART), ""):
            ended = len(text) < _PART or text[-1] == "\n"
            # DOS ends a file with Ctrl-Z.
            yield number, text.rstrip("\n\x1a"), ended
            number += ended
        if not ended:
            yield number, "", True
