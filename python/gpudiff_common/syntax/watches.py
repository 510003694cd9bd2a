"""How `gpu-watch` is written."""

from __future__ import annotations

import re
from typing import Any

from ..errors import Error
from . import usages
from .launches import kernel_name, positive
from .options import Option, Usage


def _label(text: str, _: object) -> str:
    if not (text.isprintable() and 0 < len(text) <= 200):
        raise ValueError("1 to 200 printable characters")
    return text


WATCH = Usage(
    "gpu-watch",
    "Set a breakpoint that compares at each hit, and stops only on a mismatch.",
    "LOCATION ACTUAL EXPECTED",
    0,
    3,
    (
        Option("--after", "In place of LOCATION: each launch of this kernel.", "KERNEL", kernel_name),
        Option("--record", "In place of EXPECTED: keep every hit, for run:DIR.", "DIR", usages.path),
        Option("--finite", "In place of EXPECTED: stop at the first NaN or Inf."),
        Option("--script", "In place of both: run these gdb commands or Python.", "FILE", usages.path),
        Option("--every", "Check only hits N, 2N and so on.", "N", positive),
        Option("--name", "Its name in summaries and recordings. Otherwise ACTUAL.", "LABEL", _label),
        Option("--keep-going", "Report mismatches without stopping."),
        *usages.COMPARING,
    ),
    """The operands are those of gpu-compare, evaluated at each hit. EXPECTED may also
be run:DIR, the same hit of a recording. condition, ignore, disable and delete
work as on any breakpoint. With no arguments, shows the counts of each watch.

Examples:
  gpu-watch solver.cu:88 d_u@(n,n) --record good
  gpu-watch solver.cu:88 d_u@(n,n) run:good
  gpu-watch forward d_out@n --finite --every 100
  gpu-watch --after advect arg:0@arg:2 run:good""",
)

_ALWAYS = {"after", "every", "name", "keep_going", "json"}
_READING = {"dtype", "strides", "order", "shape", "no_sync"}
# For each option that stands in for operands: the words that remain, and the options that mean something.
_FORMS = {
    "record": ("LOCATION ACTUAL", _ALWAYS | _READING | {"force"}),
    "finite": ("LOCATION ACTUAL", _ALWAYS | _READING | {"slice"}),
    "script": ("LOCATION", _ALWAYS),
}


def location_of(word: str) -> str:
    """gdb takes a name or FILE:LINE with its quotes, but not an address or the -function form."""
    bare = word[1:-1].strip() if word[0] == word[-1] == "'" else word
    # gdb.Breakpoint would drop these in silence.
    if re.search(r"\s(if[\s(]|(thread|task)\s+[\d.]+$)", bare):
        raise Error("LOCATION cannot hold a condition or a thread. Set the watch, then use `condition`.")
    return bare if bare.startswith(("-", "*")) else word


def operands_among(words: list[str], options: dict[str, Any]) -> list[str]:
    return words if "after" in options else words[1:]


def form_of(words: list[str], options: dict[str, Any]) -> str:
    """One of "record", "finite", "script" and "compare"."""
    chosen = [form for form in _FORMS if form in options]
    if "after" in options:
        if len(words) == (len(_FORMS[chosen[0]][0].split()) if chosen else 3):
            raise Error(
                f"--after takes the place of LOCATION, so one of these is too many: {' '.join(words)}"
            )
        words = ["--after KERNEL", *words]
    if len(chosen) > 1:
        raise Error(f"--{chosen[0]} and --{chosen[1]} are different checks. Set a watch for each.")
    if not chosen:
        if len(words) < 3:
            raise Error(f"an operand is missing. {WATCH.line}; or see --record, --finite and --script.")
        return "compare"
    form = chosen[0]
    needed, allowed = _FORMS[form]
    if len(words) != len(needed.split()):
        raise Error(f"with --{form} the operands are {needed}, not: {' '.join(words) or 'nothing'}")
    for option in WATCH.options:
        if option.key in options and option.key not in allowed | {form}:
            hint = "Give it to the comparisons in the script" if form == "script" else "Leave it out"
            hint += ", and give it with run:DIR" * (form == "record")
            raise Error(f"{option.name} has no effect with --{form}. {hint}.")
    return form
