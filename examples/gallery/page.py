"""Builds the gallery's programs, runs each under cuda-gdb, and writes their reports as one page."""

import argparse
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpudiff import Error, _core
from gpudiff.cli import debuggers, initfiles

HERE = Path(__file__).resolve().parent
# From where the wrong elements lie, through what they hold, to no bug at all.
NAMES = (
    *("grid_rounded_down", "skipped_border", "leading_dimension", "index_overflow", "last_lane"),
    *("missing_barrier", "softmax_overflow", "stale_accumulator", "missing_division", "inclusive_scan"),
    *("column_major", "atomic_order", "wrong_half", "reordered_sum", "tensor_cores"),
)
INTRODUCTION = """\
# Gallery: from symptom to cause

Each program in [`examples/gallery`](../examples/gallery) has one real bug, but for the last two, which are
correct and only noisy. [Findings](findings.md) explains the lines. To run one:

```sh
cd examples/gallery
nvcc -g -arch=native last_lane.cu -o /tmp/last_lane    # column_major.cu also needs -lcublas
cuda-gdb -x last_lane.gdb /tmp/last_lane
```

`scripts/gallery` wrote this page on {gpu}. The programs ran side by side, and each time includes starting the
engine, so the times are no benchmark.
"""


def libraries(name: str) -> list[str]:
    return ["-lcublas"] if "cublas" in (HERE / f"{name}.cu").read_text() else []


def comparison(name: str) -> str:
    return (HERE / f"{name}.gdb").read_text().splitlines()[-1]


def _output_of(*command: object) -> str:
    try:
        done = subprocess.run(
            list(map(str, command)),
            cwd=HERE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Error(str(error)) from None
    if done.returncode != 0:
        raise Error(done.stdout + done.stderr)
    return done.stdout


def report_of(name: str, debugger: str, folder: Path) -> str:
    _output_of("nvcc", "-g", "-arch=native", f"{name}.cu", "-o", folder / name, *libraries(name))
    output = _output_of(
        debugger, "-nx", "-batch", "-x", initfiles.loader(), "-x", f"{name}.gdb", folder / name
    )
    report = re.search(r"^MISMATCH.*\n(  .*\n)*", output, re.MULTILINE)
    if not report:
        raise Error(f"no mismatch was reported:\n{output}")
    return report[0]


def section(name: str, report: str) -> str:
    lines = (HERE / f"{name}.cu").read_text().splitlines()
    code, _, cause = next(line for line in lines if re.search("// (The|No) bug", line)).partition("// ")
    return (
        f"## {lines[0].removeprefix('// ')}\n\n```\n(cuda-gdb) {comparison(name)}\n{report}```\n\n"
        f"In [`{name}.cu`](../examples/gallery/{name}.cu):\n\n```cpp\n// {cause}\n{code.strip()}\n```\n"
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/gallery", description=__doc__)
    parser.add_argument("--output", type=Path, default=HERE.parents[1] / "docs" / "gallery.md")
    output = parser.parse_args().output
    try:
        gpu, debugger = _core.gpus()[0][1], debuggers.examine("cuda-gdb")[0]
    except (Error, IndexError) as error:
        print(f"The gallery needs a GPU, nvcc and cuda-gdb: {error}", file=sys.stderr)
        return 2
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(8) as pool:
        runs = {name: pool.submit(report_of, name, debugger, Path(folder)) for name in NAMES}
    failed = {name: run.exception() for name, run in runs.items() if run.exception()}
    for name, error in failed.items():
        print(f"{name} failed, and is left out: {error}", file=sys.stderr)
    sections = [section(name, run.result()) for name, run in runs.items() if name not in failed]
    if sections:
        output.write_text("\n".join([INTRODUCTION.format(gpu=gpu), *sections]))
        print(f"Wrote {output}: {len(sections)} of {len(NAMES)} programs")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
