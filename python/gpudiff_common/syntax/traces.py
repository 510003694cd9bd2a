"""The options of `gpu-trace` and `gpudiff trace`."""

from __future__ import annotations

from typing import Any, Mapping

from ..errors import Error
from .options import Option, Usage
from .usages import COMPARING, count, path, tolerance

_RULE = ("rtol", "atol", "ulp", "exact")
OF_ONE_PROGRAM = ("races", "uninit", "nan")


def _launch_number(text: str, _: object) -> int:
    number = count(text.replace(",", ""))
    if not number:
        raise ValueError("the number of a launch, from 1")
    return number


_OPTIONS = (
    Option("--good", "Find the first launch with other results than in this run.", "'COMMAND'"),
    Option("--against", "The same, against a run that was kept by --record.", "DIR", path),
    Option("--nan", "Find the launch that made a NaN."),
    Option("--races", "Find a launch that gives another result from the same inputs."),
    Option("--uninit", "Find a launch that depends on memory that nothing wrote."),
    Option("--record", "Keep the hashes of this run, for --against.", "DIR", path),
    Option("--data", "With --record: keep the buffers too, which tells rounding from a bug."),
    Option("--force", "With --record: replace a trace that exists."),
    Option("--kernels", "Check only these kernels.", "GLOB,..."),
    Option("--from", "Check launches from this one on.", "N", _launch_number),
    Option("--to", "Check launches up to this one.", "N", _launch_number),
    Option("--keep-going", "Go on after the first finding."),
    Option("--timeout", "End a run of the program that takes longer.", "SECONDS", tolerance),
    *(option for option in COMPARING if option.key in (*_RULE, "show", "json")),
    Option("--junit", "Write the results as JUnit XML.", "FILE", path),
)
_DETAILS = """\
With no search named, it does --races, --uninit and --nan. It runs the program
several times."""

TRACE = Usage(
    "gpu-trace",
    "Find the first kernel that goes wrong, and stop after it.",
    "",
    0,
    0,
    _OPTIONS,
    f"""{_DETAILS}
At the stop, arg:N is an argument, before:N what it held before, and good:N
that of the good run.

Examples:
  gpu-trace --nan
  gpu-trace --good './solver-old 512'""",
)
SHELL_TRACE = Usage(
    "gpudiff trace",
    "Find the first kernel that goes wrong, with no debugger.",
    "-- PROGRAM [ARGS]",
    1,
    None,
    (*_OPTIONS, Option("--debug", "Go on in cuda-gdb, stopped after that launch.")),
    f"""{_DETAILS}
Exit status: 0 clean, 1 found, 2 an error, or nothing was checked.

Examples:
  gpudiff trace -- python train.py
  gpudiff trace --good './solver-old 512' -- ./solver 512""",
    passes_on=True,
)


def check(options: Mapping[str, Any]) -> None:
    """Refuses options that contradict each other."""
    for one, other in (("good", "against"), ("good", "record"), ("against", "record"), ("debug", "json")):
        if one in options and other in options:
            raise Error(f"--{one} and --{other} do not go together. Give one of them.")
    for key in ("data", "force"):
        if key in options and "record" not in options:
            raise Error(f"--{key} goes with --record DIR.")
    if options.get("from", 0) > options.get("to", float("inf")):
        raise Error("--from is after --to, so no launch would be checked.")
    if sum(("exact" in options, "ulp" in options, "rtol" in options or "atol" in options)) > 1:
        raise Error("give only one of --exact, --ulp, and --rtol with --atol.")
