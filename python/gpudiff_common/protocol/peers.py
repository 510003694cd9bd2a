"""Requests to what serves arrays: the helper, a reference, and the plugin on behalf of the program."""

from typing import Dict, Optional, Tuple

from .arrays import Description, Gather, MemoryInfo, WindowName
from .messages import Done, Request
from .records import Record


class Resources(Record):
    resources: Dict[str, int]


class Status(Request[Resources], tag="status"):
    """Counts what the peer holds on a GPU."""


class Staged(Record):
    handle: str  # Of the staging buffer.


class Stage(Request[Staged], tag="stage"):
    """Copies into the staging buffer `slot`, which is made with `capacity` bytes on first use."""

    lease: str
    slot: str
    capacity: int
    gather: Gather


class Unstage(Request[Done], tag="unstage"):
    """Frees the staging buffers whose slot starts with `slot`."""

    lease: str = ""
    slot: str = ""


class Read(Request[Done], tag="read"):
    """Copies into the window or, where that cannot be reached, into the reply."""

    lease: str
    route: str
    gather: Gather
    window: Optional[WindowName] = None


class Memories(Record):
    gpu: str  # What the wait came to: "idle", "waited", "timed out", "capturing" or "unknown".
    memories: Tuple[Optional[MemoryInfo], ...] = ()  # None for an address that is not CUDA's.
    is_blocked: bool = False  # The wait timed out in some driver call, before it got as far as the GPU.


class Describe(Request[Memories], tag="describe"):
    """Asks the helper what the addresses are, after waiting up to `wait_ms` for the GPU."""

    addresses: Tuple[int, ...]
    wait_ms: Optional[int] = None


class SymbolAddress(Record):
    address: int


class FindSymbol(Request[SymbolAddress], tag="symbol"):
    """Asks the helper for the device address of the `__device__` variable that has this placeholder."""

    shadow: int


class PublishedArray(Record):
    dtype: Optional[str] = None  # None for a struct.
    shape: Tuple[int, ...] = ()
    on_device: bool = False


class Published(Record):
    names: Dict[str, Optional[PublishedArray]]  # None for a function.
    pid: int


class ListNames(Request[Published], tag="list"):
    """Asks a reference what it publishes."""


class LookUp(Request[Description], tag="lookup"):
    """Describes an array of a reference, which stays alive until its lease is released."""

    name: str
    wait_ms: Optional[int] = None  # For the reference's GPU work.


class Release(Request[Done], tag="release"):
    lease: str


class Argument(Description):
    """A number, or an array that lies at `offset` in the call's data."""

    number: Optional[str] = None
    offset: int = 0


class Returned(Record):
    result: str = ""  # The name under which it can be looked up, once.
    unreachable: bool = False  # The window is on another machine, so the function was not called.


class Call(Request[Returned], tag="call"):
    """Runs a function of a reference. The data is in the window, or else in the message."""

    name: str
    arguments: Tuple[Argument, ...]
    seconds: float = 30  # How long the caller waits. A later result is dropped.
    window: Optional[WindowName] = None
