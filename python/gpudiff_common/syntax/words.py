"""Splits a command line where brackets and quotes allow."""

from __future__ import annotations

import functools
import re
from typing import Callable

from ..errors import Error

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_POINTER_TYPE = re.compile(
    r".*([*&]\s*((const|volatile|restrict|__restrict(__)?)\s*)*|\(\s*[*&]\s*\)\s*(\[[^]]*]\s*)+)$", re.S
)
# Of a kernel's argument. Only a number's type counts, since `(n) arg:1` is two operands.
SCALAR_CAST = re.compile(
    r"\(\s*(double|half|unsigned|long|bool|u?int\d*(?:_t)?|b?f(?:loat)?\d+|float)\s*\)\s*(?=arg:\w)"
)
_QUOTED = re.compile(r"""\\(.)|"([^"]*)"|'([^']*)\'""")
# What may stand before a cast: a NAME= of gpu-dump, unary operators, and other casts.
_BEFORE_CAST = re.compile(r"([\w.]+=)?[*&]*(\(.*\)[*& ]*)?$", re.S)


# A watch splits the same line at each hit.
@functools.lru_cache(maxsize=256)
def top_level(text: str) -> tuple[int, ...]:
    """The positions outside brackets and quotes. An opening bracket itself is outside."""
    positions: list[int] = []
    closers: list[str] = []
    quote, escaped = "", False
    for position, char in enumerate(text):
        if escaped or char == "\\":
            escaped = not escaped
        elif quote or char in "\"'":
            quote = "" if char == quote else quote or char
        elif char in ")]}":
            if not closers or closers.pop() != char:
                raise Error(f"'{char}' closes no bracket in: {text}")
        else:
            if not closers:
                positions.append(position)
            if char in _CLOSERS:
                closers.append(_CLOSERS[char])
    if quote or closers:
        raise Error(f"a closing {quote or closers[-1]} is missing in: {text}")
    return tuple(positions)


def split_at(text: str, is_separator: Callable[[str], bool]) -> list[str]:
    cuts = [-1, *(position for position in top_level(text) if is_separator(text[position])), len(text)]
    return [text[start + 1 : end] for start, end in zip(cuts, cuts[1:])]


def split_commas(text: str) -> list[str]:
    """Allows a comma at the end, as in (3,)."""
    parts = [part.strip() for part in split_at(text, ",".__eq__)]
    return parts if parts[-1] else parts[:-1]


def inside_parentheses(text: str) -> str | None:
    """What is inside, if the whole text is one pair."""
    is_pair = text.startswith("(") and text.endswith(")") and top_level(text) == (0,)
    return text[1:-1] if is_pair else None


def _ends_in_cast(word: str, is_type: Callable[[str], bool]) -> bool:
    if not word.endswith(")"):
        return False
    start = max(top_level(word), default=0)
    inside = word[start + 1 : -1].strip()
    return bool(_BEFORE_CAST.match(word[:start])) and (bool(_POINTER_TYPE.match(inside)) or is_type(inside))


def _is_scalar_cast(word: str, following: str) -> bool:
    return word.endswith(")") and bool(SCALAR_CAST.match(f"{word} {following}"))


def split_words(line: str, is_type: Callable[[str], bool] = lambda _: False) -> list[str]:
    """A leading cast joins what follows it."""
    words: list[str] = []
    for word in filter(None, split_at(line, str.isspace)):
        if words and (_ends_in_cast(words[-1], is_type) or _is_scalar_cast(words[-1], word)):
            words[-1] += " " + word
        else:
            words.append(word)
    return words


def unquote(word: str) -> str:
    """As a shell would, without expansions."""
    return _QUOTED.sub(lambda match: "".join(filter(None, match.groups())), word)
