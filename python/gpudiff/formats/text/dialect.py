"""Works out from the start of a text file what separates its cells, and splits lines by that."""

import csv
import re
from collections.abc import Iterable
from typing import NamedTuple

from gpudiff.formats.text.lines import Line
from gpudiff.formats.text.spelling import GROUPED, is_value, normalize

_SAMPLE_LINES = 200
_SAMPLE_CHARS = 2000
_DECLARATION = re.compile(r'"?sep=([,;|\t])"?[,;\s]*', re.IGNORECASE)
_NUMBERED = re.compile(r"([,;\t])0(\1(1(\1(2(\1\d*)*)?)?)?)?$")
_QUOTED = re.compile(r'"[^"]*"')
_WORD = re.compile(r'[^,;|\s"]+')
_SPACE_GAP = re.compile(r"[^\s,] +[^\s,]")
_TAB_GAP = re.compile(r"[^\s,] *\t\s*[^\s,]")
_INTEGER_OR_PAIR = re.compile(r"[-+\u2212]?(0|[1-9]\d*)(,\d+(e[-+]?\d+)?)?|[-+]?(nan|inf)", re.IGNORECASE)
# Nobody writes two columns as 1,05 or as -0,5.
_ONLY_A_DECIMAL = re.compile(r".*,0\d|[-\u2212]0,")


class Dialect(NamedTuple):
    # None for runs of spaces and tabs.
    separator: str | None
    # Why another reading of the file is possible.
    doubt: str | None = None
    # Whether the file starts with pandas' `,0,1,2`, above rows that start with their label.
    numbered: bool = False

    def split(self, text: str) -> list[str]:
        if '"' in text:
            if self.separator is None:
                return re.findall(r'"[^"]*"|[^ \t]+', text)
            try:
                return next(csv.reader([text], delimiter=self.separator, skipinitialspace=True))
            except csv.Error:
                return [text]
        if self.separator is None and not text.isascii():
            # str.split would cut a number at a no-break space.
            return re.findall(r"[^ \t]+", text)
        return text.split(self.separator)

    def last_boundary(self, text: str) -> int:
        """Where the last separator stands, or -1."""
        return max(text.rfind(mark) for mark in self.separator or " \t")


def is_declaration(text: str) -> bool:
    """Whether this is Excel's `sep=;` line."""
    return _DECLARATION.fullmatch(text) is not None


def sniff(lines: Iterable[Line], integers: bool) -> Dialect:
    """`integers` says that the numbers cannot have decimals."""
    rows: list[str] = []
    others: list[str] = []
    top: list[str] = []
    for _, text, _ in lines:
        if not rows and (declared := _DECLARATION.fullmatch(text)):
            return Dialect(declared[1])
        text = text[:_SAMPLE_CHARS]
        if words := _WORD.findall(text):
            if len(top) < 2:
                top.append(text)
            # Titles and headers have their own punctuation, so only rows of numbers are evidence.
            is_row = all(map(is_value, words)) and any(map(normalize, words))
            (rows if is_row else others).append(text.strip())
        if len(rows) + len(others) >= _SAMPLE_LINES:
            break
    if len(top) == 2 and (found := _NUMBERED.match(top[0])) and not top[1].startswith(found[1]):
        return Dialect(found[1], numbered=True)
    return _dialect_of(rows or others[-1:], others if rows else [], integers)


def _dialect_of(rows: list[str], titles: list[str], integers: bool) -> Dialect:
    bare = "\n".join(_QUOTED.sub("0", row) for row in rows)
    for separator in ";|":
        if separator in bare:
            return Dialect(separator)
    if _TAB_GAP.search(bare):
        spaced = [cell.strip() for cell in re.split(r"[\t\n]", bare) if _SPACE_GAP.search(cell)]
        return Dialect("\t" if all(map(GROUPED.fullmatch, spaced)) else None)
    if _SPACE_GAP.search(bare) or "," not in bare:
        return Dialect(None)
    if integers or not all(map(_INTEGER_OR_PAIR.fullmatch, rows)) or (titles and "," in titles[-1]):
        return Dialect(",")

    pair = next(row for row in rows if "," in row)
    if any(map(_ONLY_A_DECIMAL.match, rows)):
        return Dialect(
            None,
            f"'{pair}' is read as one number with a decimal comma; for two columns, add a first line sep=,",
        )
    return Dialect(",", f"'{pair}' is read as two columns; for a decimal comma, add a first line sep=;")
