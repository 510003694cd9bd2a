"""What `gpudiff trace` costs a program."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.rows import Row, Timing, at_most_more, within, without_target

_HERE = Path(__file__).parent
_TRACE = (sys.executable, "-m", "gpudiff", "trace")


def _timed(*command: object) -> Any:
    """What the program prints as JSON, and under "all" the time of the whole command."""
    start = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    printed = next(line for line in done.stdout.splitlines() if line.startswith("{"))
    return json.loads(printed) | {"all": [(time.perf_counter() - start) * 1000]}


def _training_rows(folder: str) -> Iterator[Row]:
    def training(steps: int, *before: str, ways: tuple[str, ...] = ("plain",)) -> dict[str, Timing]:
        times = _timed(*before, sys.executable, _HERE / "gpt2.py", steps, *ways)
        return {way: Timing.of(times[way]) for way in ways}

    peers = training(6, ways=("plain", "anomaly", "hashes"))
    record = training(8, *_TRACE, "--record", f"{folder}/gpt2", "--")["plain"]
    nan = training(8, *_TRACE, "--nan", "--")["plain"]
    races = training(4, *_TRACE, "--races", "--")["plain"]
    work = "A training step of GPT-2 small, `trace {}`".format
    yield within(work("--record"), record, 2, "untraced", peers["plain"])
    yield without_target(work("--record"), record, "`DebugMode` hashes", peers["hashes"])
    yield within(work("--nan"), nan, 2, "untraced", peers["plain"])
    yield without_target(work("--nan"), nan, "`detect_anomaly`", peers["anomaly"])
    yield within(work("--races"), races, 8, "untraced", peers["plain"])
    if shutil.which("compute-sanitizer"):
        yield without_target(
            work("--races"), races, "`compute-sanitizer`", training(3, "compute-sanitizer")["plain"]
        )


def _launch_rows(folder: str, facts: list[str]) -> Iterator[Row]:
    program = f"{folder}/tiny_launches"
    subprocess.run(["nvcc", "-arch=native", _HERE / "tiny_launches.cu", "-o", program], check=True)
    traced = (*_TRACE, "--nan", "--", program)
    ours, plain = (Timing.of(_timed(*start, 10_000, 8)["plain"]) for start in (traced, (program,)))
    yield at_most_more("10,000 tiny launches, `trace --nan`", ours, 50, "untraced", plain)
    many, fewer = (_timed(*traced, count, 1) for count in (1_000_000, 100_000))
    yield within(
        "All of `trace --nan`, a million launches",
        Timing.of(many["all"]),
        11,
        "100,000 launches",
        Timing.of(fewer["all"]),
    )
    facts.append(
        f"The traced program's peak memory was {many['peak_kib'] / 1024:,.0f} MiB with a million launches, "
        f"and {fewer['peak_kib'] / 1024:,.0f} MiB with 100,000."
    )


def gpu_rows(facts: list[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _launch_rows(folder, facts)
        yield from _training_rows(folder)
