"""Where an array lies, and how it is read."""

from typing import NamedTuple, Optional, Tuple

from .records import Record


class Field(NamedTuple):
    """One scalar of a struct. Nested structs and arrays are flattened: `pos.x`, `w[2]`."""

    name: str
    dtype: str
    offset: int


class MemoryInfo(Record):
    """The memory around an address, as its owner describes it."""

    kind: str = "host"  # Or "device", "pool", "managed" and so on.
    # What may be read, where that is known.
    base: int = 0
    size: Optional[int] = None
    is_allocation: bool = False
    name: str = "its memory"  # For errors, unless it is an allocation.
    gpu: str = ""  # Its UUID.
    handle: str = ""  # For the route "ipc".
    routes: Tuple[str, ...] = ()  # The best first.
    detour: str = ""  # Why a better route is not offered.


class Description(Record):
    """An array, as far as it is known by itself."""

    address: int = 0
    dtype: Optional[str] = None
    shape: Optional[Tuple[int, ...]] = None
    strides: Optional[Tuple[int, ...]] = None  # In bytes.
    lanes: Tuple[int, ...] = ()  # Dense axes inside one element, as in float4.
    fields: Tuple[Field, ...] = ()  # Of a struct element, in place of the dtype.
    struct_size: int = 0
    pitch: Optional[int] = None  # Between rows, in bytes, whatever the shape.
    memory: Optional[MemoryInfo] = None
    lease: str = ""  # The name under which another process serves it.
    packed: bool = False  # Two 4-bit elements to a byte, the low half first. The strides count half bytes.


class View(Record):
    """What the user says of an operand."""

    label: str = "the array"
    extent: Optional[Tuple[int, ...]] = None
    as_dtype: Optional[str] = None
    as_strides: Optional[Tuple[int, ...]] = None  # In elements.
    as_order: Optional[str] = None  # "C" or "F".


class Element(Record):
    """One element of an array of the program, as gpu-blame follows it."""

    label: str
    dtype: str
    address: int
    value: str = ""  # Its bytes in hexadecimal, if they are known.
    field: str = ""  # ".x" in an array of structs.
    # All empty for a lone value, such as `d_c[i * n + j]`.
    index: Tuple[int, ...] = ()
    shape: Tuple[int, ...] = ()
    strides: Tuple[int, ...] = ()  # In bytes.


class Step(NamedTuple):
    repeats: int
    stride: int


class Gather(Record):
    """Runs of `run` bytes, repeated along `steps` (innermost first), and written one after another."""

    address: int
    run: int
    steps: Tuple[Step, ...]


class WindowName(Record):
    """How another process on this machine finds a piece of shared memory."""

    path: str
    token: str
