"""`gpu-blame`: how long it takes to stop in a late block, and how much a rewritten kernel is slowed."""

import re
from collections.abc import Iterator

from benchmarks.debugging import HERE, Session
from benchmarks.rows import Row, Timing, at_most_more, within
from support import tools

KERNELS = {"triad": "memory-bound kernel", "matmul": "tiled matrix product"}


def gpu_rows(facts: list[str]) -> Iterator[Row]:
    debugger = tools.find_debugger("cuda-gdb")
    if not debugger:
        return
    program = tools.program_with_ptx(HERE / "blamed.cu", "-O3", "-lineinfo")
    both = ["timed plain 1 run", "timed blame 1 gpu-blame d_y[65000*256+229]", "kill"]
    session = Session(debugger, ["break stop_here", *both * 4], program, "flat")
    yield at_most_more(
        "`gpu-blame`, up to its stop in block 65,000 of 65,536",
        session.timing("blame", "Stopped in that thread"),
        2000,
        "a plain `run`",
        session.timing("plain"),
    )

    for name, kind in KERNELS.items():
        session = Session(debugger, ["break stop_here", "run", "gpu-blame d_y[70] --list"], program, name)
        assert "thread (" in session.text, session.text
        times = [float(number) for number in re.findall(r"^TIME (.*)", session.text, re.M)]
        original, rewritten = Timing.of(times[: len(times) // 2]), Timing.of(times[len(times) // 2 :])
        yield within(f"a {kind}, rewritten by `gpu-blame`", rewritten, 1.2, "the original", original)
