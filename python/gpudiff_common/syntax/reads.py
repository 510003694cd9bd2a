"""Finds the parts of an expression whose values gdb reads from memory to evaluate it."""

from __future__ import annotations

import functools
import re
from typing import Iterator

from .words import inside_parentheses

_PRIMARY = re.compile(r"(?<![\w$.:])(?<!->)(?:::)?[A-Za-z_]\w*(?:::\w+)*|(?<![\w\]])\(")
_MEMBER = re.compile(r"\s*(?:\.|->)\s*\w+")
_DEREFERENCE = re.compile(r"\*[\s*]*(?:\([^()]*\)\s*)*$")
_ADDRESS_TAKEN = re.compile(r"(?:(?:^|[^\w\s\]&])\s*&|sizeof)[\s(]*$")
# Evaluating these a second time would change the program.
_HAS_EFFECT = re.compile(r"\+\+|--|(?<![=!<>])=(?!=)|[\w>]\s*\(")
_FORTRAN_NAME = re.compile(r"(?<![\w%])[A-Za-z_]\w*(?:::\w+)?")
_FORTRAN_STEP = re.compile(r"\s*(?:%\s*\w+|\()")


def _group_end(text: str, start: int) -> int:
    """Past the bracket that closes the one at `start`."""
    depth = 0
    for end in range(start, len(text)):
        depth += (text[end] in "([") - (text[end] in ")]")
        if depth == 0:
            return end + 1
    return len(text)


def _chain_ends(text: str, primary: re.Match[str]) -> Iterator[int]:
    """Where `a`, `a[i]`, `a[i].b` and so on end."""
    end = _group_end(text, primary.start()) if primary[0] == "(" else primary.end()
    while True:
        yield end
        member = _MEMBER.match(text, end)
        if not member and not text.startswith("[", end):
            return
        end = member.end() if member else _group_end(text, end)


@functools.lru_cache(maxsize=256)
def inner_reads(text: str) -> tuple[str, ...]:
    """Leaves out the whole expression, and what only has its address taken. Some may not be values at all."""
    while (inside := inside_parentheses(text)) is not None:
        text = inside.strip()
    reads: list[str] = []
    for primary in _PRIMARY.finditer(text):
        start, ends = primary.start(), list(_chain_ends(text, primary))
        spans = [(start, end) for end in ends]
        dereference = _DEREFERENCE.search(text, 0, start)
        if dereference:
            spans.append((dereference.start(), ends[-1]))
        if _ADDRESS_TAKEN.search(text, 0, spans[-1][0]):
            spans.pop()
        reads += (text[begin:end] for begin, end in spans)
    return tuple(part for part in reads if part != text and not _HAS_EFFECT.search(part))


def subscripted(text: str) -> Iterator[str]:
    """What has parentheses after it in a Fortran expression: `a` and `a(1)%b` in `a(1)%b(2:3)`."""
    for name in _FORTRAN_NAME.finditer(text):
        end = name.end()
        while step := _FORTRAN_STEP.match(text, end):
            if step[0].endswith("("):
                yield text[name.start() : end]
                end = _group_end(text, step.end() - 1)
            else:
                end = step.end()
