"""Decodes a text file into lines of bounded length."""

import codecs
import os
import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from gpudiff.formats.text.marker import Marker, parse_marker
from gpudiff_common.errors import Error

# The number of a line, its text, and whether it ends here: a long line comes in several parts.
Line = tuple[int, str, bool]

_PART = 1 << 18
# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)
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
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    with open(file.fileno(), encoding=_encoding(file), errors="replace", closefd=False) as stream:
        number, ended = 1, True
        for text in iter(partial(stream.readline, _PART), ""):
            ended = len(text) < _PART or text[-1] == "\n"
            # DOS ends a file with Ctrl-Z.
            yield number, text.rstrip("\n\x1a"), ended
            number += ended
        if not ended:
            yield number, "", True


def _encoding(file: BinaryIO) -> str:
    head = os.pread(file.fileno(), 1 << 16, 0)
    for marks, encoding in _MARKS:
        if head.startswith(marks):
            return encoding
    if b"\0" in head:
        for encoding in ("utf-16-le", "utf-16-be"):
            if re.fullmatch(r"[\t\n\r -\xff]+", head[:256].decode(encoding, "replace")):
                return encoding
        raise Error("it holds binary data, not text; to read raw bytes, put file: before the path")
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"
