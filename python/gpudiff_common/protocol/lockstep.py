"""Requests to the engine that pair a watch's hit with a reference's check."""

from typing import Any, Dict, Literal, NamedTuple, Optional, Tuple

from .jobs import CheckResult
from .messages import Done, R, Request
from .records import Record


class ProcessId(NamedTuple):
    pid: int
    start_time: str  # Tells it from a later process with the same id.
    pid_namespace: str  # With the machine's boot id: where the id means this process.


class LockstepRequest(Request[R]):
    reference: str  # Its socket.
    timeout: float


class Outcome(Record):
    """Of one array in a check, as both sides show it."""

    name: str
    text: str  # The report, or why there is none.
    report: Optional[Dict[str, Any]] = None
    mismatches: int = 0
    skipped: bool = False


class JoinedCheck(Record):
    """In the state "in later check", the check that is held must be finished first."""

    state: Literal["joined", "only published", "in later check"] = "joined"
    ticket: Optional[int] = None
    number: int = 0
    place: str = ""
    program: ProcessId


class JoinCheck(LockstepRequest[JoinedCheck], tag="join_check"):
    """Waits for the check that has the array `name`, and holds the reference there."""

    name: str
    pid: int  # The program and not the engine is the partner, since the engine may be replaced.
    held: Optional[int] = None  # The ticket of a check that this hit has joined already.


class ArrayOutcome(Record):
    """With neither a result nor an error, the array was skipped."""

    name: str
    result: Optional[CheckResult] = None
    error: Optional[str] = None


class FinishCheck(LockstepRequest[Done], tag="finish_check"):
    """Hands over the outcomes, which lets the reference go on."""

    ticket: int
    outcomes: Tuple[ArrayOutcome, ...]


class NextCheck(Record):
    text: Optional[str] = None  # Says so if there is one.


class FindNextCheck(LockstepRequest[NextCheck], tag="find_next_check"):
    """Once the program has ended: asks whether the reference goes on to another check."""

    program: ProcessId
