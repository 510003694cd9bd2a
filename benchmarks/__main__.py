import argparse
import os
import sys

from benchmarks import blaming, debugging, launches, library, tracing
from benchmarks.rows import markdown
from gpudiff import Error, _core

GROUPS = {
    "gpu": library.gpu_rows,
    "gpu-debugger": debugging.gpu_rows,
    "gpu-launches": launches.gpu_rows,
    "gpu-blame": blaming.gpu_rows,
    "gpu-trace": tracing.gpu_rows,
    "cpu": library.cpu_rows,
    "start": debugging.cpu_rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description="Prints a table in Markdown.")
    parser.add_argument(
        "--only", nargs="+", choices=GROUPS, default=list(GROUPS), help="these groups of rows"
    )
    parser.add_argument("--chart", metavar="FILE.png", help="also draw the table")
    options = parser.parse_args()
    try:
        gpu = _core.gpus()[0][1]
    except Error as error:
        gpu = None
        print(f"The GPU rows are left out: {error}", file=sys.stderr)

    machine = f"{gpu or 'No GPU'}, {len(os.sched_getaffinity(0))} CPU cores"
    rows, facts = [], [f"{machine}. Medians, with the lowest and highest run."]
    for group in options.only:
        for row in GROUPS[group](facts) if gpu or not group.startswith("gpu") else ():
            print(f"{row.work}: {row.ours} ms beside {row.peer}", file=sys.stderr)
            rows.append(row)
    print(markdown(rows), *facts, sep="\n\n")
    if options.chart:
        from benchmarks.chart import draw

        draw(rows, machine, options.chart)


main()
