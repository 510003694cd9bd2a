"""What following launches costs, and a watch on them."""

import contextlib
import io
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.rows import GIB, Row, Timing, at_most_more, under
from support import tools
from support.debugger import debug

MIB = 1 << 20


def _per_launch(debugger: str, command: str, size: int, steps: int) -> Timing:
    """As the program itself measures it, so with the launch."""
    program = tools.cuda_program(Path(__file__).with_suffix(".cu"), "-O2")
    with contextlib.redirect_stdout(io.StringIO()):
        text = debug(debugger, program, [command, "run"], arguments=[size // 4, steps]).text
    assert f"{6 * steps:,} matches" in text or not command.startswith("gpu-watch"), text
    return Timing.of([float(number) for number in re.findall(r"^TIME (.*)", text, re.M)])


def gpu_rows(facts: list[str]) -> Iterator[Row]:
    if gdb := tools.find_debugger("gdb"):
        followed, bare = (
            Timing(*(1000 * ms for ms in _per_launch(gdb, f"set gpu-compare preload {state}", MIB, 20_000)))
            for state in ("on", "off")
        )
        yield at_most_more("1,000 launches with nothing armed, gdb", followed, 1, "without gpudiff", bare)
    cuda_gdb = tools.find_debugger("cuda-gdb")
    if not cuda_gdb:
        return
    on_line = {
        size: _per_launch(cuda_gdb, "gpu-watch each_step d_actual@n d_expected", size, 2)
        for size in (MIB, GIB)
    }
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/zeros.npy", np.zeros(MIB // 4, np.float32))
        for what, expected, size, limit in (
            ("1 MiB against a buffer", "arg:1", MIB, 2),
            ("1 MiB against a file", f"{folder}/zeros.npy", MIB, 2),
            ("1 GiB from `cudaMallocAsync`", "arg:1", GIB, 15),
        ):
            hit = _per_launch(cuda_gdb, f"gpu-watch --after touch arg:0@arg:2 {expected}", size, 20)
            yield under(
                f"a matching `--after` hit, {what}, cuda-gdb", hit, limit, "a watch on a line", on_line[size]
            )
