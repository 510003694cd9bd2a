"""Requests to the engine. The shell command and the Python API make the same ones, in their own process."""

import json
from typing import Any, Dict, Optional, Tuple

from .arrays import Description, Element
from .messages import Done, R, Request
from .operands import FileOperand, Operand
from .options import Options
from .records import Record, dumps


class ArrayRequest(Request[R]):
    """A job that reads arrays."""

    operands: Tuple[Operand, ...]
    options: Options = Options()
    # What the report should say of how the operands were found.
    warnings: Tuple[str, ...] = ()
    notes: Tuple[str, ...] = ()
    started: Optional[float] = None  # When the user pressed Enter, by time.monotonic().


class Output(Record):
    """What a command shows."""

    text: str
    report: Dict[str, Any]  # What --json shows. Only users read it; what code needs is a field.
    warnings: Tuple[str, ...] = ()

    def json_line(self) -> str:
        return dumps(self.report)


class CheckResult(Output):
    mismatches: int
    first: int  # The flat index of the first, or -1.
    suspect: Optional[Element] = None  # The first, where a side is the program's.

    def json_line(self) -> str:
        return json.dumps(self.report, separators=(",", ":"), ensure_ascii=False)


class Compare(ArrayRequest[CheckResult], tag="compare"):
    """The operands are ACTUAL, EXPECTED, and perhaps that of --truth."""


class CheckFinite(ArrayRequest[CheckResult], tag="check_finite"):
    """Counts each NaN and Inf as a mismatch."""


class Print(ArrayRequest[Output], tag="print"):
    pass


class FindElement(ArrayRequest[Element], tag="find_element"):
    index: Optional[Tuple[int, ...]] = None  # An operand of one element needs none.


class Dump(ArrayRequest[Output], tag="dump"):
    names: Tuple[str, ...]
    path: str


class SnapshotResult(Output):
    description: Description


class TakeSnapshot(ArrayRequest[SnapshotResult], tag="snapshot"):
    """Copies into a file that the debugger holds open, so that the copy outlives the engine."""

    name: str
    path: str


class RecordedArray(Record):
    """A hit's line in a recording has these keys, so they cannot change."""

    array: str  # The name of its file.
    dtype: Optional[str] = None
    shape: Tuple[int, ...]
    struct: Optional[Description] = None  # Only for structs of mixed dtypes, which are stored as bytes.
    warnings: Tuple[str, ...] = ()


class RecordArray(ArrayRequest[RecordedArray], tag="record"):
    """Stores the array in `folder`, under the hash of its contents."""

    folder: str


class PlacedFile(Record):
    path: str
    description: Description


class PlaceFile(Request[PlacedFile], tag="place_file"):
    """Says where a file's array lies. One that must be decoded first is written to `spare`."""

    file: FileOperand
    dtype: Optional[str]  # For text and raw bytes.
    spare: str


class Keys(Record):
    keys: Tuple[str, ...]


class ListKeys(Request[Keys], tag="keys"):
    """Names the arrays in a file."""

    path: str


class EngineInfo(Record):
    pid: int
    python: str
    kernels: bool
    gpus: Tuple[str, ...]
    gpu_fault: Optional[str]
    resources: Dict[str, int]


class EngineStatus(Request[EngineInfo], tag="engine_status"):
    pass


class Progress(Request[Done], tag="progress"):
    """From the engine to the plugin, during a job. It is not answered."""

    fraction: Optional[float]
