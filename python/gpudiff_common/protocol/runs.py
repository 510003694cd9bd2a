"""Between `gpudiff run` and the plugin that it starts.

The results are also what --json shows. So their fields have no defaults, which would be left out.
"""

from typing import Any, Dict, Literal, Optional, Tuple

from .records import Record

WatchStatus = Literal["match", "mismatch", "error", "recorded", "never hit", "never checked"]


class RunRequest(Record):
    checks: Tuple[str, ...]  # The paths of the files of checks.
    keep_going: bool


class FailedHit(Record):
    """A hit that was a mismatch, or could not be checked."""

    hit: int
    last_match: Optional[int]
    text: str
    reports: Tuple[Dict[str, Any], ...]  # As `gpu-compare --json` gives them. Only users read them.


class WatchSummary(Record):
    number: Optional[int]  # None for the checks that are no breakpoint of ours.
    name: str
    location: str
    status: WatchStatus
    hits: int
    matches: int
    mismatches: int
    recorded: int
    errors: int
    skipped: int
    last_match: Optional[int]
    first_mismatch: Optional[FailedHit]
    first_error: Optional[FailedHit]
    warnings: Tuple[str, ...]
    text: str


class RunResult(Record):
    watches: Tuple[WatchSummary, ...]
    errors: Tuple[str, ...]  # About the run itself.
    finished: bool  # Whether the program came to its own end.
    exit_code: Optional[int]
