"""The commands, from Enter to report, under real debuggers."""

import contextlib
import io
import itertools
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.rows import GIB, Row, Timing, at_most_more, failing, measure, under, within, without_target
from gpudiff.cli.initfiles import loader
from support import lockstep, tools
from support.debugger import debug

HERE = Path(__file__).parent
COMPARE = "gpu-compare d_actual@n d_expected@n"
WATCH = "gpu-watch each_step d_small[0]@262144 d_small[1]"
FOUND = "MISMATCH  1,000 of"


def _debuggers() -> dict[str, str]:
    return {name: path for name in ("gdb", "cuda-gdb") if (path := tools.find_debugger(name))}


def _quietly(debugger: str, program: Path, commands: Sequence[str], **options: Any) -> str:
    with contextlib.redirect_stdout(io.StringIO()):
        return str(debug(debugger, program, [f"source {HERE}/timed.gdb", *commands], **options).text)


class Session:
    def __init__(
        self, debugger: str, commands: Sequence[str], program: Path | None = None, mode: str = "stop"
    ) -> None:
        program = program or tools.cuda_program(HERE / "program.cu")
        self.text = _quietly(debugger, program, commands, arguments=[mode], timeout=300)
        self._timed = [json.loads(line) for line in re.findall("^TIMED (.*)", self.text, re.M)]

    def timing(self, label: str, expected_output: str = "", per: int = 1) -> Timing:
        runs = [run for run in self._timed if run["label"] == label]
        assert runs and all(expected_output in run["output"] for run in runs), self.text
        return Timing.of([sample / per for run in runs for sample in run["samples"]])

    def memory(self) -> list[float]:
        return [float(number) for number in re.findall("^MEMORY (.*)", self.text, re.M)]


def _context_creation() -> Timing:
    script = (
        "import ctypes as c, time; t = time.perf_counter(); d = c.CDLL('libcuda.so.1'); d.cuInit(0); "
        "assert not d.cuDevicePrimaryCtxRetain(c.byref(c.c_void_p()), 0); print((time.perf_counter() - t) "
        "* 1000)"
    )
    return Timing.of([float(tools.run(sys.executable, "-c", script)) for _ in range(4)])


def _commands(name: str, directory: str) -> list[str]:
    restart = "python import gpudiff_gdb.engine; gpudiff_gdb.engine.stop()"
    commands = [
        "break stop_here",
        "run",
        *[restart, f"timed cold 1 {COMPARE}"] * 4,
        f"timed warm 22 {COMPARE}",
        "timed staged 6 gpu-compare --no-findings d_pooled@n d_expected@n",
        "timed host 6 gpu-compare d_actual@n h_expected@n",
        *[
            f"shell rm -f {directory}/expected.npy",
            f"timed dump 1 gpu-dump d_expected@n {directory}/expected.npy",
        ]
        * 4,
        f"timed file 6 gpu-compare --no-findings d_actual@n {directory}/expected.npy",
        "timed copy 1 call (int) cudaMemcpy(h_spare, d_actual, 4 * n, 2)",
        f"timed write 1 dump binary memory {directory}/actual.bin h_spare h_spare+n",
        "timed call 6 call (void) each_step()",
        "break each_step",
        "ignore $bpnum 1000",
        "timed ignored 4 continue",
        "delete $bpnum",
        WATCH,
        "timed watched 4 continue",
        "timed hits 1 gpu-watch",
        "delete",
    ]
    if name == "cuda-gdb":
        read = "python gdb.cuda.read_global_memory(int(gdb.parse_and_eval('d_actual')), 1 << 26)"
        commands += ["break stop_inside", "continue", f"timed kernel 22 {COMPARE}", f"timed read 2 {read}"]
    return commands


def _many_hits(debugger: str, facts: list[str]) -> Row:
    """Several times, as a host's speed drifts; in fresh debuggers, so that no slowdown carries over."""
    commands = ["break stop_here", "run", WATCH, "continue"]
    for hits in (200, 2000):
        commands += [f"set var steps = {hits}", f"timed hits-{hits} 1 continue", "python show_memory()"]
    sessions = [Session(debugger, [*commands, "timed counts 1 gpu-watch"]) for _ in range(3)]
    for session in sessions:
        session.timing("counts", "2,250 matches")
    few, many = (
        Timing.of_all([session.timing(label).median for session in sessions])
        for label in ("hits-200", "hits-2000")
    )
    growth = max(after - before for before, after in map(Session.memory, sessions))
    facts.append(f"The debugger, the engine and the program grow by at most {growth:.1f} MiB in 2,000 hits.")
    return within("2,000 such hits", many, 11, "200 hits", few)


def gpu_rows(facts: list[str]) -> Iterator[Row]:
    import torch

    torch.cuda.empty_cache()
    device, pinned = (
        torch.empty(GIB, dtype=torch.uint8, device="cuda"),
        torch.empty(GIB, dtype=torch.uint8, pin_memory=True),
    )
    bus = measure(lambda: device.copy_(pinned), 5)
    context = _context_creation()
    with tempfile.TemporaryDirectory() as directory:
        sessions = {name: Session(path, _commands(name, directory)) for name, path in _debuggers().items()}
        expected, actual = (
            np.load(f"{directory}/expected.npy"),
            np.fromfile(f"{directory}/actual.bin", np.float32),
        )
        numpy = measure(failing(lambda: np.testing.assert_allclose(actual, expected, 1.3e-6, 1e-5)), 0)
        with open(f"{directory}/expected.npy", "rb", buffering=0) as file:
            reading = measure(lambda: (file.seek(0), file.readinto(actual.data)), 3)
        numbers = itertools.count()
        saving = measure(lambda: np.save(f"{directory}/saved-{next(numbers)}.npy", expected), 3)

    for name, session in sessions.items():
        by_hand = Timing.of([session.timing("copy").median + session.timing("write").median + numpy.median])
        warm = session.timing("warm", FOUND)
        yield under(
            f"`gpu-compare` at a host stop, {name}",
            warm,
            10 if name == "gdb" else 20,
            "`cudaMemcpy`, `dump binary memory`, NumPy",
            by_hand,
        )
        if name == "cuda-gdb":
            reads = Timing.of([session.timing("read").median * 2 * GIB / (1 << 26)])
            yield under(
                "`gpu-compare` inside a kernel",
                session.timing("kernel", FOUND),
                10,
                "`read_global_memory`, scaled from 64 MiB",
                reads,
            )
        yield within(f"`staged` route, {name}", session.timing("staged", FOUND), 3, "`ipc`", warm)

        session.timing("hits", "200")
        hit, empty = session.timing("watched", per=50), session.timing("ignored", per=50)
        work, peer = f"a matching `gpu-watch` hit on 1 MiB, {name}", "a breakpoint that does nothing"
        if name == "gdb":
            yield without_target(work, hit, peer, empty)
            yield _many_hits(_debuggers()[name], facts)
        else:
            yield at_most_more(work, hit, session.timing("call").median, peer, empty)

    checks = Timing.of(lockstep.time_checks(2000))
    yield under(
        "a lockstep check of 1 MiB against CuPy",
        checks,
        0.5,
        "the same against C++",
        Timing.of(lockstep.time_checks(2000, "c++")),
    )

    session = list(sessions.values())[-1]
    cold = session.timing("cold", FOUND)
    host = session.timing("host", FOUND)
    yield within("device against a host array, at a breakpoint", host, 2, "pinned copy", bus)
    printed = tools.run(tools.cuda_program(HERE / "compare.cu", "-O2", *lockstep.flags()))
    for kind in ("pageable", "pinned"):
        own = Timing.of([float(number) for number in re.findall(f"^{kind} (.*)", printed, re.M)])
        yield within(f"`gpudiff::compare`, device against a {kind} host array", own, 2, "pinned copy", bus)
    yield within(
        "device against a cached file",
        session.timing("file", FOUND),
        2,
        "reading the file",
        max(reading, bus),
    )
    yield within("`gpu-dump`", session.timing("dump", "Wrote"), 1.3, "`numpy.save`", saving)
    yield at_most_more("first `gpu-compare`, engine cold", cold, 300, "creating a CUDA context", context)

    for name, path in _debuggers().items():
        texts = [
            _quietly(
                path,
                tools.cuda_program(HERE / "program.cu"),
                [f"set gpu-compare preload {state}", "run"],
                arguments=["churn"],
            )
            for state in ("on", "off")
        ]
        loaded, bare = (
            Timing.of([float(number) for number in re.findall(r"^TIME (.*)", text, re.M)]) for text in texts
        )
        yield within(f"300 allocations and 3,000 launches, {name}", loaded, 1.02, "without the helper", bare)


def cpu_rows(facts: list[str]) -> Iterator[Row]:
    for name, path in _debuggers().items():
        start = [path, "-nx", "-batch", "-ex", "python pass"]
        loaded, bare = (
            measure(lambda words=words: subprocess.run(words, check=True), 9)
            for words in ([*start, "-x", str(loader())], start)
        )  # type: ignore[misc]
        yield at_most_more(f"starting {name} with the plugin", loaded, 30, "without it", bare)
