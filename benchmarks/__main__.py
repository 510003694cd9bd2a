import argparse
import os
import sys
import traceback
from pathlib import Path

from benchmarks import blaming, debugging, launches, library, tracing
from benchmarks.rows import Row, markdown, read_tables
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


def draw(rows: list[Row], title: str, path: str) -> None:
    from benchmarks import chart

    chart.draw(rows, title, path)


def measure(groups: list[str], chart: str | None) -> None:
    try:
        gpu = _core.gpus()[0][1]
    except Error as error:
        gpu = None
        print(f"The GPU rows are left out: {error}", file=sys.stderr)

    machine = f"{gpu or 'No GPU'}, {len(os.sched_getaffinity(0))} CPU cores"
    rows, facts, failed = [], [f"{machine}. Medians, with the lowest and highest run."], []
    for group in groups:
        try:
            for row in GROUPS[group](facts) if gpu or not group.startswith("gpu") else ():
                print(row, file=sys.stderr)
                rows.append(row)
        except Exception:
            traceback.print_exc()
            failed.append(group)
    if failed:
        facts.append(f"Incomplete: {', '.join(failed)} failed.")
    print(markdown(rows), *facts, sep="\n\n")
    if chart:
        draw(rows, machine, chart)
    sys.exit(1 if failed else 0)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description="Prints a table in Markdown.")
    parser.add_argument(
        "--only", nargs="+", choices=GROUPS, default=list(GROUPS), help="these groups of rows"
    )
    parser.add_argument("--chart", metavar="FILE.png", help="also draw the table")
    parser.add_argument(
        "--from",
        dest="page",
        type=Path,
        metavar="FILE.md",
        help="measure nothing, and draw this file's tables",
    )
    options = parser.parse_args()
    if not options.page:
        return measure(options.only, options.chart)
    rows = read_tables(options.page.read_text()) if options.page.is_file() else []
    if not rows or not options.chart:
        parser.error("--from needs a file with tables that the benchmark printed, and --chart")
    draw(rows, f"The tables of {options.page.name}", options.chart)


main()
