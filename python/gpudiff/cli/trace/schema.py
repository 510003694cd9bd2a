"""The JSON that passes between the command, the tracer in the program, and the native searches.

docs/tracing.md describes the keys that users see. Which keys are present depends on the kind of each object.
"""

from typing import Any, TypedDict


class Event(TypedDict, total=False):
    """A launch, or whatever else changed a buffer. See native/engine/trace/results.cpp."""

    operation: str
    number: int
    after_launch: int  # In place of the number, unless it is a launch.
    kernel: str
    symbol: str
    call: int
    grid: list[int]
    block: list[int]
    source: str | None
    frames: list[tuple[str, int]]  # Until the source has been looked up.
    finished: bool
    process: str


class Input(TypedDict, total=False):
    """One buffer of a launch, as it was before."""

    argument: int | None
    operand: str
    origin: Event
    good_origin: Event
    value: str  # "NaN", "+Inf" or "-Inf".
    bytes: int  # Those that nothing wrote.
    size: int


class Scalar(TypedDict):
    argument: int
    value: str
    good: str


class Rule(TypedDict):
    rtol: float | None
    atol: float | None
    ulp: int | None
    exact: bool


class Evidence(TypedDict):
    """The files from which a report is made."""

    actual: str
    expected: str
    dtype: str
    bytes_before_pointer: int
    rule: Rule


class GoodArgument(TypedDict):
    path: str
    start: int


class Facts(TypedDict, total=False):
    """Of a finding."""

    kind: str
    launch: Event
    argument: int | None
    operand: str | None
    report: dict[str, Any] | None
    reproduced: bool
    good_launch: Event
    inputs: list[Input]
    scalars: list[Scalar]
    nan: Input | None
    inf: Input | None
    unwritten: list[Input]
    shared: bool | None
    unfinished: bool
    has_no_atomics: bool
    # These are taken out before the user sees it.
    digest: int
    evidence: Evidence
    good_arguments: dict[str, GoodArgument]


class Entry(TypedDict, total=False):
    """The launches of one kernel that are listed for one reason."""

    kernel: str | None
    reason: str
    process: str
    launches: int
    first: Event
    largest_error: float
    run: str  # The one that has an unmatched launch: "good" or "test".


class Verdicts(TypedDict, total=False):
    """What one search found in one process."""

    checked: int
    findings: list[Facts]
    noise: list[Entry]
    unmatched: list[Entry]
    unchecked: list[Entry]
    varying: list[Entry]
    remarks: list[Entry]
    missing: list[str]  # The symbols whose results the good run has not kept.


class NanNote(TypedDict, total=False):
    """A launch that seemed to make a NaN, read in full. It has evidence if it did."""

    launch: int
    symbol: str
    digests: list[int]
    argument: int | None
    operand: str
    evidence: Evidence
    input: Input | None  # One that held NaN already, from a write that was not followed.


class Note(TypedDict, total=False):
    """See native/inferior/trace/session.cpp and inspector.cpp."""

    pid: int
    started: float
    ended: float
    uses_jax: bool
    selection: "Settings"  # The keys that choose launches.
    on_cpu: bool
    failure: str
    unchecked: str
    refused: Event
    error: str
    nan: NanNote
    repeats: Verdicts
    divergence: Verdicts


class Survey(TypedDict):
    """See native/engine/trace/survey.hpp."""

    launches: int
    finished: int
    changed_bytes: int
    failed: bool
    last: list[Event]
    notes: list[Note]
    unchecked: list[Entry]
    ordered: list[Entry]
    nans: Verdicts


class DataSettings(TypedDict, total=False):
    all: bool
    symbols: list[str]
    first_launch: int
    most_bytes: int


class Settings(TypedDict, total=False):
    """Of one run. See native/inferior/trace/settings.hpp and native/engine/trace/divergence.hpp."""

    folder: str
    kernels: list[str]
    first_launch: int | None
    last_launch: int | None
    rule: Rule
    fill: int
    masks_fill: bool
    repeats: bool
    repeated_symbols: list[str]
    data: DataSettings
    nan_launches: dict[str, list[int]]
    good_folder: str
    keeps_good_arguments: bool
    keeps_going: bool
    may_end_program: bool
    stop_launch: int
    kind: str
    excused: list[str]
    is_same_program: bool
    is_control: bool
    stops_without_data: bool


class Suspect(TypedDict):
    """Where the first wrong element of a finding lies."""

    label: str
    argument: int
    offset: int  # Of the pointer, in a struct.
    bytes_from_pointer: int
    dtype: str
    size: int
    index: int
    count: int
    value: str  # Its bytes, in hexadecimal.


class Plan(TypedDict):
    """What the plugin needs to come to a finding in the same state. See gpudiff_gdb/trace/stop.py."""

    launch: Event
    settings: str  # A file of Settings.
    environment: dict[str, str]
    good_arguments: dict[str, GoodArgument]
    suspect: Suspect | None
