"""Converts cells of text to a dtype, exactly or with an error that names the cell."""

import re
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudiff.dtypes import to_numpy
from gpudiff.formats.text.precision import PrecisionMeter
from gpudiff.formats.text.spelling import GROUPED, normalize, trim, why_not_a_number
from gpudiff.formats.text.table import MAX_CELL, Batch
from gpudiff_common.dtypes import FOUR_BITS
from gpudiff_common.errors import Error

# Text in which float() and int() accept only what is meant: no underscores, no foreign digits.
_PLAIN = re.compile(r"[-+.,\deE \t\nnaifNAIF]*", re.ASCII)
_HUGE_EXPONENT = re.compile(r"[eE][-+]?0*[1-9]\d{5}")
_COMPLEX_PARTS = re.compile(r"\(?\s*(?:(.*?[^e])(?=[-+]))?(.*)j\s*\)?")
_FLOAT32_DROPPED_BITS = np.uint64((1 << 29) - 1)
_FLOAT32_HALFWAY = np.uint64(1 << 28)


def is_integer(dtype: str) -> bool:
    return dtype == "bool" or "int" in dtype


def natural_dtype(batch: Batch) -> str:
    """The dtype for cells that nothing else gives one."""
    if re.fullmatch(r"[-+\d\s]*", "".join(batch.cells)):
        return "int64"
    texts = [normalize(cell) or "" for cell in batch.cells]
    if any("j" in text for text in texts):
        return "complex128"
    return "int64" if all(text.lstrip("+-").isdigit() for text in texts) else "float64"


class Converter:
    """Converts the batches of one file, and remembers what they show about its notation."""

    def __init__(self, dtype: str) -> None:
        self.meter = PrecisionMeter()
        self._name = dtype
        self._dtype = to_numpy(dtype)
        # The first cell with a point and the first with a comma; and the marks that cannot group thousands.
        self._first_with: dict[str, str] = {}
        self._proven: set[str] = set()
        self._some_lack_a_point = False

    def convert(self, batch: Batch) -> NDArray[Any]:
        joined = "\n".join(batch.cells)
        _refuse_oversized(batch, joined)
        self._note_marks(batch, joined)
        if _PLAIN.fullmatch(joined):
            try:
                return self._convert(batch, joined.replace(",", ".").split("\n"))
            except ValueError:
                pass  # The careful pass knows more spellings, and names the cell that is wrong.
        texts = []
        for index, cell in enumerate(batch.cells):
            text = normalize(cell)
            if text is None:
                raise Error(f"{batch.describe(index)} {why_not_a_number(cell)}")
            if "j" in text and self._dtype.kind != "c":
                raise Error(f"{batch.describe(index)} is complex and does not fit {self._name}")
            texts.append(text.strip("() "))
        return self._convert(batch, texts)

    def finish(self, separator: str | None) -> list[str]:
        """Checks the decimal mark, which only the whole file can settle. Returns warnings."""
        if len(self._first_with) == 2:
            raise Error(
                f"{self._first_with[',']} has a comma and {self._first_with['.']} a point; "
                "save the numbers with one decimal mark and no thousands separators"
            )
        for mark, cell in self._first_with.items():
            # Programs print a decimal point. It is in doubt only where the file looks like a spreadsheet's.
            spreadsheet = separator == ";" or (separator != "," and self._some_lack_a_point)
            if mark in self._proven or (mark == "." and not spreadsheet):
                continue
            if is_integer(self._name) or (mark == "," and separator != ";"):
                raise Error(
                    f"{cell} may have a decimal mark or a thousands separator; "
                    "save the numbers with a decimal point if any, and no thousands separators"
                )
            return [f"{cell} is read with '{mark}' as its decimal mark, not as a thousands separator"]
        return []

    def _note_marks(self, batch: Batch, joined: str) -> None:
        self._some_lack_a_point |= joined.count(".") < len(batch.cells)
        for mark in ".,":
            if mark in self._proven or mark not in joined:
                continue
            for index, cell in enumerate(batch.cells):
                if mark in cell:
                    if mark not in self._first_with:
                        self._first_with[mark] = batch.describe(index)
                    if not GROUPED.fullmatch(trim(cell).replace("\u2212", "-")):
                        self._proven.add(mark)
                        break

    def _convert(self, batch: Batch, texts: list[str]) -> NDArray[Any]:
        if is_integer(self._name):
            return self._integers(batch, texts)
        if self._dtype.kind != "c":
            return self._floats(batch, texts, self._dtype)
        parts = [part for text in texts for part in _complex_parts(text)]
        return self._floats(batch, parts, np.dtype(f"f{self._dtype.itemsize // 2}")).view(self._dtype)

    def _integers(self, batch: Batch, texts: list[str]) -> NDArray[Any]:
        if self._dtype.kind == "b":
            low, high = 0, 1
        elif self._name in FOUR_BITS:
            low, high = (-8, 7) if self._name == "int4" else (0, 15)
        else:
            low, high = np.iinfo(self._dtype).min, np.iinfo(self._dtype).max
        try:
            values = list(map(int, texts))
            if low <= min(values) and max(values) <= high:
                return np.array(values, self._dtype)
        except ValueError:
            pass  # 3.0 and 1e3 are whole numbers too.
        values = []
        for index, text in enumerate(texts):
            try:
                number = Decimal(text)
            except InvalidOperation as error:
                raise ValueError(text) from error
            if not (number.is_finite() and low <= number <= high and number == int(number)):
                raise self._misfit(batch, index, f", which holds whole numbers from {low} to {high}")
            values.append(int(number))
        return np.array(values, self._dtype)

    def _floats(self, batch: Batch, texts: list[str], dtype: np.dtype[Any]) -> NDArray[Any]:
        doubles = np.fromiter(map(float, texts), np.float64, len(texts))
        self.meter.add(doubles, texts.__getitem__)
        if dtype == np.float32:
            _break_false_ties(doubles, texts)
        with np.errstate(all="ignore"):
            values = doubles.astype(dtype)
            # Having neither NaN nor infinity, it makes a finite value of anything.
            if self._name == "float4_e2m1fn" and not (fits := np.abs(doubles) < 7).all():
                raise self._misfit(batch, int(fits.argmin()), "")
            lost = np.flatnonzero(~np.isfinite(values) & ~np.isnan(doubles))
            for index in lost.tolist():
                if "inf" not in texts[index].lower() or np.isnan(values[index]):
                    raise self._misfit(batch, index * len(batch.cells) // len(texts), "")
        return values

    def _misfit(self, batch: Batch, index: int, detail: str) -> Error:
        return Error(
            f"{batch.describe(index)} does not fit {self._name}{detail}; "
            "to read the text in another dtype, add --ref-dtype (--dtype for ACTUAL)"
        )


def _refuse_oversized(batch: Batch, joined: str) -> None:
    """Python's int and Decimal have limits of their own, far beyond any dtype's."""
    if _HUGE_EXPONENT.search(joined) or max(map(len, batch.cells)) > MAX_CELL:
        for index, cell in enumerate(batch.cells):
            if len(cell) > MAX_CELL or _HUGE_EXPONENT.search(cell):
                raise Error(f"{batch.describe(index)} is beyond every dtype; correct it")


def _complex_parts(text: str) -> tuple[str, str]:
    found = _COMPLEX_PARTS.fullmatch(text)
    return (found[1] or "0", found[2]) if found else (text, "0")


def _break_false_ties(doubles: NDArray[np.float64], texts: list[str]) -> None:
    """Rounding to a double can land halfway between two float32, and then round again to the wrong one."""
    for index in np.flatnonzero(doubles.view(np.uint64) & _FLOAT32_DROPPED_BITS == _FLOAT32_HALFWAY).tolist():
        exact, rounded = Decimal(texts[index]), Decimal(float(doubles[index]))
        if exact != rounded:
            doubles[index] = np.nextafter(doubles[index], np.inf if exact > rounded else -np.inf)
