"""The native core."""

from collections.abc import Callable
from typing import Any, TypeVar

from gpudiff_common.protocol.arrays import Element, Description, View
from gpudiff_common.protocol.lockstep import JoinedCheck, Outcome, ProcessId
from gpudiff_common.protocol.options import Options
from gpudiff_common.protocol.records import Record

_T = TypeVar("_T")

VERSION: str
HAS_KERNELS: bool

def dtype_name(spelling: str, /) -> str: ...
def dtype_names() -> list[str]: ...
def dtype_size(spelling: str, /) -> int: ...
def gpus() -> list[tuple[str, str]]:
    """UUIDs and names. Raises Error, with the reason, where there is no driver."""

def is_cuda_memory(address: int, /) -> bool: ...
def span_of(description: Description, /) -> tuple[int, int]:
    """The address of its lowest byte, and the one after its highest."""

def is_readable(begin: int, end: int, /) -> bool: ...
def live_counts() -> dict[str, int]: ...
def drop_kept_resources() -> None: ...
def report_waiting() -> None:
    """Runs the hook of with_progress()."""

def memory_file(name: str, /) -> int: ...
def die_with_parent() -> bool: ...
def describe_dlpack(capsule: object, /) -> tuple[Description, int]:
    """A description, and DLPack's device type."""

def round_trips() -> dict[str, Callable[[object], Any]]:
    """By the name of each record that C++ has: a function that reads its JSON, and writes it again."""

def socket_path(name: str, /) -> str: ...
def reference_path() -> str:
    """The socket of the reference that GPUDIFF_REFERENCE and the rank name."""

def is_live(path: str, /) -> bool: ...

class Message:
    @property
    def head(self) -> dict[str, Any]: ...
    @property
    def payload(self) -> bytes: ...

class Peer:
    def __init__(self, path: str, name: str, seconds: float, /) -> None: ...
    def ask(self, request: Record, payload: bytes, /) -> Message: ...
    def notify(self, request: Record, /) -> None: ...

class Listener:
    def __init__(self, path: str, /) -> None: ...
    def receive(self, wake_fd: int, /) -> Message | None: ...
    def reply(self, request: Message, result: Record, /) -> None: ...
    def sender_of(self, request: Message, seconds: float, /) -> Peer: ...

class Verdict:
    @property
    def number(self) -> int: ...
    @property
    def outcomes(self) -> list[Outcome]: ...
    def passed(self) -> bool: ...
    def mismatches(self) -> int: ...
    def text(self) -> str: ...
    def json(self) -> str: ...

def on_mismatch() -> str: ...
def not_compared(name: str, why: str, /) -> Outcome: ...
def skipped(name: str, /) -> Outcome: ...
def join_check(reference: Peer, program_pid: int, name: str, held_ticket: int | None, /) -> JoinedCheck:
    """Waits for the check that has this array."""

def finish_check(reference: Peer, ticket: int, outcomes: list[Outcome], /) -> None: ...
def find_next_check(reference: Peer, program: ProcessId, /) -> str | None:
    """Says so if the reference goes on to a further check."""

class Lifetime:
    lasting: Lifetime
    once: Lifetime
    per_use: Lifetime

class Query:
    """The publisher asks what a name stands for now. The empty name asks to update them all."""

    @property
    def name(self) -> str: ...
    def answer(self, description: Description, on_device: bool, ticket: int, /) -> None: ...
    def leave(self) -> None:
        """What is published holds."""

    def refuse(self, reason: str, /) -> None: ...

class Publisher:
    def __init__(self, path: str, checking: bool, /) -> None: ...
    def open_check(
        self, arrays: list[tuple[str, Description, bool]], place: str, under_debugger: bool, /
    ) -> None:
        """Each array is a name, a description, and whether it is on a device."""

    def await_verdict(self, notify: Callable[[str], None], /) -> Verdict: ...
    def withdraw_check(self) -> None: ...
    def find_next_check(self, notify: Callable[[str], None], /) -> str | None:
        """At exit: says so if the program goes on to a further check."""

    def end_checks(self) -> None: ...
    def publish(
        self, name: str, description: Description, on_device: bool, ticket: int | None, lifetime: Lifetime, /
    ) -> None: ...
    def publish_function(self, name: str, /) -> None: ...
    def forget(self, name: str, /) -> None: ...
    @property
    def event_fd(self) -> int:
        """An eventfd that can be read when collect() has something."""

    def collect(self) -> tuple[list[Message], list[Query], list[int]]:
        """Calls and queries to reply to, and the tickets of arrays that are no longer needed."""

    def reply(self, request: Message, result: Record, /) -> None: ...

class Operand:
    @staticmethod
    def number(number: str, view: View, /) -> Operand: ...
    @staticmethod
    def local(description: Description, view: View, on_device: bool, wait: bool, /) -> Operand: ...
    @staticmethod
    def file(description: Description, view: View, fd: int, route: str, /) -> Operand: ...
    @staticmethod
    def program(description: Description, view: View, plugin: Peer, /) -> Operand: ...
    @staticmethod
    def reference(name: str, view: View, peer: Peer, wait: bool, /) -> Operand: ...
    @property
    def dtype(self) -> str | None: ...

class Report:
    warnings: list[str]
    notes: list[str]
    hints: list[str]
    def add_experiment(self, slip: str, text: str, reproduces: bool, /) -> None: ...
    def take_truth(self, other: Report, /) -> None: ...
    @property
    def mismatches(self) -> int: ...
    @property
    def first_flat(self) -> int | None: ...
    def first_suspect(self, operands: list[Operand], options: Options, side: int, /) -> Element | None:
        """On one of the operands that were compared."""

    def forgives(self, error: float, expected: float, /) -> bool:
        """Whether an element that is `error` above `expected` would match."""

    def json(self) -> str: ...
    def picture(self) -> str:
        """JSON of what `--plot` draws."""

    def text(self, milliseconds: float | None, /) -> str: ...

class Reader:
    def next(self) -> memoryview:
        """The next dense piece, valid until the next call. Empty at the end."""

class NonFinite:
    """The NaNs and infinities of an array."""

    count: int
    first: list[int]
    first_flat: int

class Printout:
    text: str
    json: str
    nonfinite: NonFinite

class Contents:
    def __init__(self, operand: Operand, options: Options, /) -> None: ...
    @property
    def warnings(self) -> list[str]: ...
    @property
    def columns(self) -> list[tuple[str, str, list[int]]]:
        """Field, dtype and shape: one with no name, or one for each field of a mixed struct."""

    def reader(self, column: int, /) -> Reader: ...
    def storage_reader(self) -> Reader: ...
    def element(self, index: tuple[int, ...] | None, /) -> Element: ...
    def describe_copy(self) -> Description:
        """The description of what storage_reader() gives."""

    def print(self, options: Options, /) -> Printout: ...

def compare(
    actual: Operand,
    expected: Operand,
    options: Options,
    sink: Callable[[bytes, str, bytes, str, bytes], None] | None,
    truth: Operand | None = None,
    /,
) -> Report:
    """`sink` takes all mismatches in batches: int64 indices, then each side's dtype and values."""

def report_progress(fraction: float | None, /) -> None: ...
def with_progress(hook: Callable[[float | None], None], work: Callable[[], _T], /) -> _T: ...
