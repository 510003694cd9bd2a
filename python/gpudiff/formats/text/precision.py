"""Estimates how much printing has rounded the numbers of a text file."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudiff.formats.precision import Precision

_SAMPLES_PER_BATCH = 512


class PrecisionMeter:
    """Finds the most significant digits and the most decimals that any number shows.

    A format limits one of the two (%g or %f) and may drop trailing zeros. The other is then at least as
    fine for every number in the file, so the coarser of the two is the rounding, whichever format it was.
    """

    def __init__(self) -> None:
        self._digits = 0
        self._last_places: set[int] = set()
        self._all_exact = True
        self._smallest_in_decade: dict[int, float] = {}

    def add(self, values: NDArray[np.float64], spelling: Callable[[int], str]) -> None:
        """`spelling(i)` is the text of `values[i]` in Python's syntax."""
        (indices,) = np.nonzero(np.isfinite(values) & (values != 0))
        if not indices.size:
            return
        magnitudes = np.abs(values[indices])
        order = np.argsort(magnitudes)
        ascending = magnitudes[order]
        decades, firsts = np.unique(np.floor(np.log10(ascending)).astype(int), return_index=True)
        for decade, value in zip(decades.tolist(), ascending[firsts].tolist(), strict=True):
            self._smallest_in_decade[decade] = min(value, self._smallest_in_decade.get(decade, value))

        spread = order[:: 1 + order.size // _SAMPLES_PER_BATCH]
        for index in indices[np.concatenate([spread, order[firsts], order[-1:]])].tolist():
            number = Decimal(spelling(index))
            _, digits, last_place = number.as_tuple()
            self._digits = max(self._digits, len(digits))
            self._last_places.add(int(last_place))
            # Numbers such as 3 and 0.25 are short because they are exact, which rounded ones rarely all are.
            self._all_exact &= int(last_place) <= 0 and number == Decimal(float(values[index]))

    def result(self, dtype: np.dtype[Any]) -> Precision | None:
        if self._all_exact:
            return None
        info = _finfo(dtype)
        needed = int(np.ceil(1 + (info.nmant + 1) * np.log10(2)))
        finest = min(self._last_places)
        losses, digits, fixed = [], 0, finest < 0
        for decade, value in sorted(self._smallest_in_decade.items()):
            place = max(finest, decade + 1 - self._digits)
            step = max(2.0 ** (int(np.frexp(value)[1]) - 1 - info.nmant), float(info.smallest_subnormal))
            if decade + 1 - place < needed and 10.0**place > step:
                losses.append((value, 10.0**place / 2))
                digits = decade + 1 - place
                fixed &= place == finest
        return Precision(digits, -finest if fixed else None, needed, tuple(losses)) if losses else None


def _finfo(dtype: np.dtype[Any]) -> Any:
    if issubclass(dtype.type, np.inexact):
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call, unused-ignore]
