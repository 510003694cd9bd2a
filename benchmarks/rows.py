"""A row of the table, and how things are timed."""

import re
import statistics
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

GIB = 1 << 30
MISMATCHES = 1000
_HEADING = "| Work | ms | Measured beside | ms | Target | Holds |\n|---|---|---|---|---|---|"


class Timing(NamedTuple):
    """In milliseconds."""

    median: float
    low: float
    high: float

    @staticmethod
    def of(samples: Sequence[float]) -> "Timing":
        """The first sample is the warm-up."""
        return Timing.of_all(samples[1:] or samples)

    @staticmethod
    def of_all(samples: Sequence[float]) -> "Timing":
        return Timing(statistics.median(samples), min(samples), max(samples))

    @staticmethod
    def read(text: str) -> "Timing":
        """As it is printed. A single run has no range."""
        median, *ends = (float(number.replace(",", "")) for number in re.findall(r"[\d,.]+", text))
        return Timing(median, *(ends or (median, median)))

    def __str__(self) -> str:
        digits = 0 if self.median >= 100 else 1 if self.median >= 10 else 2
        median, low, high = (f"{number:,.{digits}f}" for number in self)
        return median if self.low == self.high else f"{median} ({low}-{high})"


class Row(NamedTuple):
    work: str
    ours: Timing
    beside: str
    peer: Timing
    target: str

    @property
    def limit(self) -> float | None:
        """What the target allows us, in milliseconds."""
        parts = re.fullmatch(r"([\d,.]+) ?(.*)", self.target)
        if not parts:
            return None
        number, peer = float(parts[1].replace(",", "")), self.peer.median
        return {"x": number * peer, "x as fast": peer / number, "ms more": peer + number, "ms": number}[
            parts[2]
        ]

    @property
    def holds(self) -> bool:
        return self.limit is None or self.ours.median <= self.limit

    @property
    def verdict(self) -> str:
        return "" if self.limit is None else "yes" if self.holds else "**no**"

    def __str__(self) -> str:
        return f"| {' | '.join(map(str, [*self, self.verdict]))} |"


def without_target(work: str, ours: Timing, beside: str, peer: Timing) -> Row:
    return Row(work, ours, beside, peer, "none")


def within(work: str, ours: Timing, factor: float, beside: str, peer: Timing) -> Row:
    target = f"{factor:g}x" if factor >= 1 else f"{1 / factor:g}x as fast"
    return Row(work, ours, beside, peer, target)


def at_most_more(work: str, ours: Timing, extra: float, beside: str, peer: Timing) -> Row:
    return Row(work, ours, beside, peer, f"{round(extra, 1):,g} ms more")


def under(work: str, ours: Timing, limit: float, beside: str, peer: Timing) -> Row:
    return Row(work, ours, beside, peer, f"{limit:g} ms")


def measure(work: Callable[[], object], repeats: int = 21) -> Timing:
    """By the wall clock, so `work` must wait for the GPU itself."""
    samples = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        samples.append((time.perf_counter() - start) * 1000)
    return Timing.of(samples)


def failing(check: Callable[[], object]) -> Callable[[], None]:
    """A peer's assertion, which must find the mismatches."""

    def run() -> None:
        try:
            check()
        except AssertionError:
            return
        raise RuntimeError("the peer found no mismatch")

    return run


def markdown(rows: Sequence[Row]) -> str:
    return "\n".join([_HEADING, *map(str, rows)])


def read_tables(page: str) -> list[Row]:
    """The rows of every table in the page that `markdown` printed."""
    lines = (line for table in page.split(_HEADING)[1:] for line in table.partition("\n\n")[0].splitlines())
    cells = ([cell.strip() for cell in line.split("|")[1:6]] for line in lines if line)
    return [
        Row(work, Timing.read(ours), beside, Timing.read(peer), target)
        for work, ours, beside, peer, target in cells
    ]
