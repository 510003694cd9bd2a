"""The command line of `gpudiff run`."""

import argparse
import os
import shutil
import sys
import time

from gpudiff.cli import junit
from gpudiff.cli.run import debugger, outcome
from gpudiff.formats.messages import about
from gpudiff_common import ranks
from gpudiff_common.errors import Error
from gpudiff_common.protocol.records import dumps
from gpudiff_common.protocol.runs import RunResult, WatchSummary


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gpudiff run",
        usage="%(prog)s [OPTIONS] [-x CHECKS.gdb] -- PROGRAM [ARGS]",
        description="Load the checks, run the program, and end it at the first mismatch.",
        epilog="Exit status: 0 all matched; 1 a mismatch; 2 an error, a crash, a failing program or a watch "
        "that was never hit.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-x", dest="checks", action="append", default=[], metavar="FILE", help="gdb commands, or a .py file")
    add("--keep-going", action="store_true", help="run to the end despite mismatches")
    add("--junit", metavar="FILE", help="write the results as JUnit XML")
    add("--json", action="store_true", help="print the results as JSON, and all else on standard error")
    add("--debugger", metavar="PATH", help="otherwise $GPUDIFF_DEBUGGER, cuda-gdb or gdb")
    add("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _check_program(name: str) -> None:
    # In the order in which gdb looks.
    path = shutil.which(os.path.abspath(name)) or shutil.which(name)
    if not path:
        raise Error(f"there is no program '{name}' that can be run. Check its path and its mode.")
    with about(f"cannot read {path}"), open(path, "rb") as file:
        if file.read(2) == b"#!":
            raise Error(f"{path} is a script, which a debugger cannot start. Put its interpreter before it.")


def _case_of(watch: WatchSummary, finished: bool) -> junit.Case:
    firsts = [hit.text for hit in (watch.first_mismatch, watch.first_error) if hit]
    label = " at ".join(filter(None, [watch.name, watch.location]))
    return junit.Case(label, outcome.of_watch(watch, finished), watch.text, [*firsts, watch.text])


def _run(options: argparse.Namespace, program: list[str]) -> RunResult:
    for path in options.checks:
        if not os.path.isfile(path):
            raise Error(f"there is no file of checks {path}.")
    _check_program(program[0])
    checks = [os.path.abspath(path) for path in options.checks]
    return debugger.run(debugger.find(options.debugger), checks, program, options.keep_going, options.json)


def main(words: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(words)
    program = options.program[1:] if options.program[:1] == ["--"] else options.program
    if not program:
        parser.error("the program is missing: put it after --")
    report = options.junit and ranks.own_file(options.junit)
    if report:
        junit.check_writable(report)
    started, rank = time.monotonic(), ranks.own()
    try:
        result = _run(options, program)
    except Error as error:
        result = outcome.failure(str(error))
    status, seconds = outcome.exit_status(result), round(time.monotonic() - started, 3)
    if report:
        cases = [_case_of(watch, result.finished) for watch in result.watches]
        junit.write(report, program, list(result.errors), seconds, cases)
    who = "gpudiff run" if rank is None else f"gpudiff run, rank {rank}"
    reasons = "".join("\n  " + reason.replace("\n", "\n    ") for reason in outcome.reasons(result))
    # Each in one write, since ranks share these streams.
    sys.stderr.write(f"{who}: {('passed', 'MISMATCH', 'ERROR')[status]}{reasons}\n")
    if options.json:
        verdict = {"status": ("match", "mismatch", "error")[status], "match": status == 0}
        shown = {**verdict, "rank": rank, "program": program, **result.as_json(), "seconds": seconds}
        sys.stdout.write(dumps(shown) + "\n")
    return status
