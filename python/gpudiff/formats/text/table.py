"""Finds the rectangle of numbers in the lines of a text file."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from gpudiff.formats.messages import quote
from gpudiff.formats.text.dialect import Dialect, is_declaration
from gpudiff.formats.text.lines import Line
from gpudiff.formats.text.spelling import is_value, normalize, trim, why_not_a_number
from gpudiff_common.errors import Error

MAX_CELL = 4096
MAX_TITLE_LINES = 100
_BATCH_CHARS = 1 << 18


@dataclass
class Batch:
    """Cells in row-major order, with enough to name the line of each."""

    cells: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    def describe(self, index: int) -> str:
        line = self.lines[bisect_right(self.starts, index) - 1]
        return f"line {line}: {quote(self.cells[index].strip())}"


class Table:
    """One pass over the lines. `rows`, `width` and `warnings` are final once `batches` is exhausted."""

    def __init__(self, lines: Iterable[Line], dialect: Dialect) -> None:
        self.rows = 0
        self.width = 0
        self.warnings: list[str] = []
        self._lines = lines
        self._dialect = dialect
        self._titles: list[tuple[int, str]] = []
        self._first_line = 0
        # Columns to the left of the numbers: empty ones, and then perhaps one of row labels.
        self._margin = 0
        self._labelled = False
        self._numbered_header = False
        # The first line of empty cells. -1 once it has been warned of.
        self._gap = 0

    def batches(self) -> Iterator[Batch]:
        batch, chars, count, at_start = Batch(), 0, 0, True
        split = self._dialect.split
        for number, text, ends in self._whole_cells():
            cells = split(text)
            if ends:
                while cells and not trim(cells[-1]):
                    cells.pop()
            if at_start:
                if not cells:
                    # pandas writes a row of NaN this way, and a spreadsheet an empty one.
                    if not self._gap and (text.strip() if self.rows else text == '""'):
                        self._gap = number
                    continue
                if self.rows < 2 and not self._is_data(number, text, cells):
                    continue
                if self._margin or self._labelled:
                    cells = self._without_margin(cells)
                if self._gap > 0:
                    self.warnings.append(f"rows of empty cells are skipped, first on line {self._gap}")
                    self._gap = -1
            batch.starts.append(len(batch.cells))
            batch.lines.append(number)
            batch.cells += cells
            count += len(cells)
            chars += len(text)
            if ends:
                if count != self.width or not self.rows:
                    self._take_width(number, count, cells)
                self.rows += 1
                count = 0
            at_start = ends
            if chars >= _BATCH_CHARS and batch.cells:
                yield batch
                batch, chars = Batch(), 0
        if batch.cells:
            yield batch

    def no_numbers(self) -> Error:
        if not self._titles:
            return Error("the file holds no numbers")
        number, text = self._titles[-1]
        return Error(
            f"no row of numbers up to line {number}, {quote(text)}; remove labels from the rows, "
            "or start lines of notes with #"
        )

    def _whole_cells(self) -> Iterator[Line]:
        """The lines, with the parts of long ones cut between cells."""
        carried = ""
        for number, text, ends in self._lines:
            text, carried = carried + text, ""
            if not ends:
                cut = self._dialect.last_boundary(text)
                text, carried = text[: max(cut, 0)], text[cut + 1 :]
                if len(carried) > MAX_CELL:
                    raise Error(
                        f"line {number}: a cell is longer than {MAX_CELL:,} characters; is this text?"
                    )
            yield number, text, ends

    def _is_data(self, number: int, text: str, cells: list[str]) -> bool:
        """Sorts out what stands above the numbers."""
        if self.rows:
            if self._numbered_header and "." in text:
                self.warnings.append(
                    f"line {self._first_line} is read as data; if it numbers the columns, start it with #"
                )
            return True
        if is_declaration(text):
            return False
        if _is_title(cells) or (self._dialect.numbered and not trim(cells[0])):
            self._titles.append((number, text))
            if len(self._titles) > MAX_TITLE_LINES:
                raise self.no_numbers()
            return False

        self._first_line = number
        self._margin = next((column for column, cell in enumerate(cells) if trim(cell)), 0)
        self._numbered_header = len(cells) > 1 and _counts_from_zero(cells)
        if self._titles:
            self._take_header(cells[self._margin :])
        return True

    def _take_header(self, first_row: list[str]) -> None:
        """Holds the last title against the first row of numbers."""
        line, title = self._titles[-1]
        where = f"line {line}" if len(self._titles) == 1 else f"lines {self._titles[0][0]} to {line}"
        self.warnings.append(f"skipped {where} as a header: {quote(title)}")
        headings = self._dialect.split(title)
        names = [trim(name) for name in headings[self._margin :]]
        self._refuse_lookalike(line, names, first_row)
        self._labelled = len(names) == len(first_row) > 1 and not names[0] and all(names[1:])
        if self._labelled:
            self.warnings.append("the first column has no heading, and is skipped as row labels")
        if self._dialect.separator and sum(map(bool, headings)) > len(first_row):
            self.warnings.append(f"line {line} names more columns than hold numbers; empty ones are skipped")

    def _refuse_lookalike(self, line: int, names: list[str], cells: list[str]) -> None:
        """A header as wide as the data and half made of numbers may as well be a row with a slip in it."""
        words = [name for name in names if normalize(name) is None]
        if len(names) == len(cells) >= len(words) * 2 and words and all(words):
            raise Error(f"line {line}: {quote(words[0])} {why_not_a_number(words[0])}")

    def _without_margin(self, cells: list[str]) -> list[str]:
        if any(map(trim, cells[: self._margin])):
            raise Error(f"line {self._first_line} starts with an empty cell; write nan for a missing value")
        return cells[self._margin + self._labelled :]

    def _take_width(self, number: int, count: int, cells: list[str]) -> None:
        if not self.rows:
            self.width = count
            return
        for cell in cells:
            if normalize(cell) is None:
                raise Error(f"line {number}: {quote(cell.strip())} {why_not_a_number(cell)}")
        doubt = f" ({self._dialect.doubt})" if self._dialect.doubt else ""
        raise Error(
            f"line {number} has {count:,} value{'s' * (count != 1)}, but line {self._first_line} has "
            f"{self.width:,}{doubt}; rows must be equally long, with nan for a missing value"
        )


def _is_title(cells: list[str]) -> bool:
    """A row with a slip in it must fail as data, not vanish as a title."""
    filled = [trim(cell) for cell in cells if trim(cell)]
    values = sum(map(is_value, filled[:100]))
    if filled and is_value(filled[0]) and not re.match(r"\d+[-/]\d+[-/]\d+|#", filled[0]):
        return False
    return values * 2 <= len(filled[:100])


def _counts_from_zero(cells: list[str]) -> bool:
    return all(trim(cell) == str(column) for column, cell in enumerate(cells))
