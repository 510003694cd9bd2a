"""Turns a file's bytes into text, and tells text from binary data."""

import codecs
import json
import os
import re
from typing import BinaryIO, TextIO

_HEAD = 1 << 16
_CONTROL = re.compile(r"[\0-\x06\x0e-\x19\x1c-\x1f\x7f]")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Excel saves in that code page, which agrees with UTF-8 on digits and signs."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("gpudiff-1252", _as_windows_1252)


def _head(file: BinaryIO) -> bytes:
    return os.pread(file.fileno(), _HEAD, 0)


def open_text(file: BinaryIO) -> TextIO:
    """From its start. Closing the result leaves `file` open."""
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return open(
        file.fileno(), encoding=json.detect_encoding(_head(file)), errors="gpudiff-1252", closefd=False
    )


def is_binary(file: BinaryIO) -> bool:
    with open_text(file) as text:
        return b"\0" in _head(file) and _CONTROL.search(text.read(_HEAD)) is not None


def text_sample(file: BinaryIO) -> str | None:
    """The start of a file that is surely text. A few raw numbers can be letters by chance."""
    # Small integers look like UTF-16 or UTF-32 that has no byte order mark.
    if json.detect_encoding(_head(file)).endswith(("-le", "-be")):
        return None
    with open_text(file) as text:
        sample = text.read(_HEAD)
    is_mostly_ascii = len(sample.encode("ascii", "ignore")) >= 0.9 * len(sample)
    has_words = len(set(sample)) > 2 and re.search(r"[\s,;]", sample)
    return sample if is_mostly_ascii and has_words and not _CONTROL.search(sample) else None
