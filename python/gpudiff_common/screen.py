"""Fits text to a terminal. Free of gdb, so that the `gpudiff` shell command shares it."""

from __future__ import annotations

import os
import re
from typing import Iterator

# A short label and the gap after it, as in "  where   ". What follows hangs under its own start.
_LABEL = re.compile(r" *(warning: |([^ ]+ ){1,2} +)")
# A word, with the spaces before it. An index, a shape or a short command counts as one word.
_WORD = re.compile(r" *(?:[\[(][\d, ]+[\])]|`[^`]{1,30}`|[^ ])+")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def allows_colour() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM", "dumb") != "dumb"


def wrapped(text: str, width: int | None) -> str:
    """Breaks only at spaces, so that a path can still be copied, and never inside a line of JSON."""
    if width is None:
        return text
    return "\n".join(piece for line in text.split("\n") for piece in _pieces(line, width))


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def _length(text: str) -> int:
    return len(without_colour(text))


def _indent(line: str, width: int) -> str:
    label = _LABEL.match(line)
    if label and label.end() <= width // 3:
        return " " * label.end()
    return " " * (len(line) - len(line.lstrip(" ")) + 2)


def _pieces(line: str, width: int) -> Iterator[str]:
    if _length(line) <= width or line.startswith('{"') or line.isspace():
        yield line
        return
    indent, words = _indent(line, width), _WORD.findall(line)
    while words:
        count = _words_in_piece(words, width)
        yield "".join(words[:count])
        del words[:count]
        if words:
            words[0] = indent + words[0].lstrip(" ")


def _words_in_piece(words: list[str], width: int) -> int:
    """As many as fit, or fewer where that ends a phrase and still fills half of the line."""
    used, phrase_end = _length(words[0]), 0
    for count in range(1, len(words)):
        if 2 * used >= width and (words[count - 1][-1] in ",;:.?" or words[count].startswith("  ")):
            phrase_end = count
        used += _length(words[count])
        if used > width:
            return phrase_end or count
    return len(words)
