"""The commands and their options."""

from __future__ import annotations

from contextlib import suppress
from typing import Callable

from ..dtypes import DTYPES
from ..formats import WRITE_SUFFIXES
from .options import Option, Usage


def tolerance(text: str, _: object = None) -> float:
    try:
        value = float(text)
    except ValueError:
        value = -1
    if not 0 <= value < float("inf"):
        raise ValueError("a finite number, 0 or more")
    return value


def _factor(text: str, _: object = None) -> float:
    with suppress(ValueError):
        if value := tolerance(text):
            return value
    raise ValueError("a finite number above 0, such as 2")


def count(text: str, _: object = None) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise ValueError("a whole number, 0 or more")
    return int(text)


def _integers(text: str, evaluate: Callable[[str], int]) -> tuple[int, ...]:
    from .operands import integers

    return integers(text, evaluate)


def _slice(text: str, evaluate: Callable[[str], int]) -> str:
    from .operands import evaluated_slice

    return evaluated_slice(text, evaluate)


def _index(text: str, evaluate: Callable[[str], int]) -> tuple[int, ...]:
    """Also as a report shows it: [191, 0]."""
    return _integers(text[1:-1] if text.startswith("[") and text.endswith("]") else text, evaluate)


def _writer(text: str, _: object) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise ValueError("a writer's number, from 1")
    return int(text)


def path(text: str, _: object = None) -> str:
    from .paths import absolute_path

    return absolute_path(text)


def _order(text: str, _: object) -> str:
    if text.upper() not in ("C", "F"):
        raise ValueError("C or F")
    return text.upper()


def _reading(prefix: str, side: str) -> tuple[Option, ...]:
    return (
        Option(f"--{prefix}dtype", f"Read the bytes of {side} as this dtype.", "T", choices=tuple(DTYPES)),
        Option(f"--{prefix}strides", f"The strides of {side}, in elements.", "S,...", _integers),
        Option(f"--{prefix}order", f"Whether {side} is row-major or column-major.", "C|F", _order, "CF"),
    )


_JSON = Option("--json", "Print one line of JSON in place of the text.")
_FORCE = Option("--force", "Replace a file that exists.")
_SHAPE = Option("--shape", "The shape of sides that have none.", "R,C", _integers)
_VIEW = (
    _SHAPE,
    Option("--slice", "Only this part, as in NumPy: 0:4,992:", "SLICE"),
    Option("--no-sync", "Read memory now, without waiting for queued GPU work."),
    _JSON,
)
_ONE_ARRAY = (*_reading("", "the operand"), *_VIEW)
COMPARING = (
    Option("--rtol", "The tolerance relative to the expected value.", "X", tolerance),
    Option("--atol", "The absolute tolerance.", "X", tolerance),
    Option("--ulp", "Allow N steps of the coarser dtype, in place of both.", "N", count),
    Option("--exact", "Allow no difference."),
    Option("--ignore-rounding", "Pass if the mismatches are only rounding."),
    Option("--truth-factor", "Pass if within K times EXPECTED's error from --truth.", "K", _factor),
    Option("--nan-differs", "NaN on both sides is a mismatch too."),
    *_reading("", "ACTUAL"),
    *_reading("ref-", "EXPECTED"),
    Option("--ref-slice", "ACTUAL is this part of EXPECTED: rank*n:(rank+1)*n", "SLICE", _slice),
    Option("--show", "List this many mismatches.", "N", count),
    Option("--no-findings", "Skip the diagnosis, which may read the data again."),
    Option("--explain", "Call a ref:FUNC with likely slips, to find ACTUAL's."),
    Option("--save", "Write all mismatches to a file.", "FILE.npz", path),
    Option("--map", "Draw where the mismatches lie, as text."),
    Option("--plot", "Draw both sides and their errors to an image.", "FILE.png", path),
    Option("--truth", "Say which side is closer to this more precise result.", "OPERAND"),
    _FORCE,
    *_VIEW,
)

_OPERANDS = """\
Operands:
  EXPR                  A pointer, array or container, on the device or host.
  EXPR@N, EXPR@(R,C)    The same with a count or a shape.
  ref:NAME              An array of the reference; see gpu-reference.
  ref:FUNC(OPERAND,...) What a function of the reference returns.
  PATH.npy, PATH.csv    A file of one array.
  PATH.npz:KEY          One of several. Also .safetensors, .pt, .h5 and more.
  file:PATH             Any file: a known format, or else raw bytes.
  snap:NAME             A copy kept by gpu-snapshot.
  arg:N, before:N       A kernel's argument now, or as it was; see gpu-break.
  NUMBER                The same value for every element.
  (DTYPE*) OPERAND      Its bytes as another dtype, as in (bf16*) p.
  OPERAND@(R,C; S,T)    A shape with strides, in elements."""

COMPARE = Usage(
    "gpu-compare",
    "Compare two arrays and report where they differ.",
    "ACTUAL EXPECTED",
    2,
    2,
    COMPARING,
    f"""{_OPERANDS}

An element matches when |actual - expected| <= atol + rtol * |expected|.
Then $gpu_mismatches is the count, and $gpu_first the first flat index or -1.

Examples:
  gpu-compare d_out ref:out
  gpu-compare d_c@(M,N) ref:matmul(d_a@(M,K), d_b@(K,N)) --rtol 1e-4""",
)
SHELL_COMPARE = COMPARE._replace(
    name="gpudiff compare",
    details="""Each side is a file, ref:NAME or a number.
Two files of several arrays are compared key by key.
FILE:model takes the keys under `model`.
Exit status: 0 a match, 1 a mismatch, 2 an error.""",
)
DUMP = Usage(
    "gpu-dump",
    "Write arrays to a file.",
    "[NAME=]OPERAND... FILE",
    2,
    None,
    (*_ONE_ARRAY, _FORCE),
    f"""FILE ends in one of {" ".join(WRITE_SUFFIXES)}
It is written whole or not at all.
`help gpu-compare` lists the operands.

Examples:
  gpu-dump d_out@(M,N) out.npy
  gpu-dump a=d_a@n b=d_b@n inputs.npz""",
)
PRINT = Usage(
    "gpu-print",
    "Show the corners of an array, and its statistics.",
    "OPERAND",
    1,
    1,
    _ONE_ARRAY,
    "`help gpu-compare` lists the operands.\n\nExample:\n  gpu-print d_out@(M,N) --slice 0:4,992:",
)
SNAPSHOT = Usage(
    "gpu-snapshot",
    "Keep a copy of an array as snap:NAME, until the debugger ends.",
    "NAME OPERAND",
    2,
    2,
    _ONE_ARRAY,
    "Example:\n  gpu-snapshot before d_state@n\n  continue\n  gpu-compare d_state snap:before",
)
REFERENCE = Usage(
    "gpu-reference",
    "Start a Python script as the reference, or list what it publishes.",
    "[FILE.py [ARGS]]",
    0,
    None,
    (
        Option("--python", "Use this, not the active environment's or gpudiff's.", "PATH"),
        Option("--connect", "Use a running reference, by its name or socket.", "NAME"),
    ),
    "The script's top-level arrays and functions become ref:NAME.\nRun the command again to reload it.",
    passes_on=True,
)
BLAME = Usage(
    "gpu-blame",
    "Find the thread and the line that wrote an element, and stop there.",
    "[LVALUE | OPERAND --at I,J]",
    0,
    1,
    (
        Option("--at", "The index of the element in OPERAND.", "I,J", _index),
        Option("--stop", "Stop in this writer of the list, and not in the last.", "K", _writer),
        Option("--list", "Stop in no writer."),
        *_reading("", "the operand"),
        _SHAPE,
        _JSON,
    ),
    """It runs the program again, up to the present stop. With no operand it takes
the first suspect of the last comparison or trace.

Examples:
  gpu-blame
  gpu-blame d_c@(M,N) --at 191,0
  gpu-blame d_c[i * n + j] --list""",
)
STATUS = Usage(
    "gpu-status", "Show what gpudiff can do here, and why anything is missing.", "", 0, 0, (_JSON,)
)
BUFFERS = Usage("gpu-buffers", "List the program's live CUDA allocations.", "", 0, 0, (_JSON,))
