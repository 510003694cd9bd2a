"""A row of the table, and how things are timed."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

GIB = 1 << 30
MISMATCHES = 1000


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

    def __str__(self) -> str:
        digits = 0 if self.median >= 100 else 1 if self.median >= 10 else 2
        return "{:,.{d}f} ({:,.{d}f}-{:,.{d}f})".format(*self, d=digits)


class Row(NamedTuple):
    work: str
    ours: Timing
    beside: str
    peer: Timing
    target: str
    limit: float | None  # What the target allows us, in milliseconds.

    @property
    def holds(self) -> bool:
        return self.limit is None or self.ours.median <= self.limit

    @property
    def verdict(self) -> str:
        return "" if self.limit is None else "yes" if self.holds else "**no**"


def without_target(work: str, ours: Timing, beside: str, peer: Timing) -> Row:
    return Row(work, ours, beside, peer, "none", None)


def within(work: str, ours: Timing, factor: float, beside: str, peer: Timing) -> Row:
    target = f"{factor:g}x" if factor >= 1 else f"{1 / factor:g}x as fast"
    return Row(work, ours, beside, peer, target, factor * peer.median)


def at_most_more(work: str, ours: Timing, extra: float, beside: str, peer: Timing) -> Row:
    return Row(work, ours, beside, peer, f"{extra:,.4g} ms more", peer.median + extra)


def under(work: str, ours: Timing, limit: float, beside: str, peer: Timing) -> Row:
    return Row(work, ours, beside, peer, f"{limit:g} ms", limit)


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
    lines = ["| Work | ms | Measured beside | ms | Target | Holds |", "|---|---|---|---|---|---|"]
    lines += [f"| {r.work} | {r.ours} | {r.beside} | {r.peer} | {r.target} | {r.verdict} |" for r in rows]
    return "\n".join(lines)
