"""The description of an array in the debugged program. Nothing past this point knows of gdb.Value."""

from __future__ import annotations

from typing import NamedTuple

from gpudiff_common.protocol.arrays import Description
from gpudiff_common.protocol.arrays import Field as Field


class Buffer(NamedTuple):
    """Where an array lies and how to step through it."""

    address: int
    # The dtype of a scalar element. None for `void`, and where `fields` describes the element.
    dtype: str | None = None
    # In elements. None when only a pointer is known.
    shape: tuple[int, ...] | None = None
    # In bytes, one for each axis of `shape`. None for dense row-major elements.
    strides: tuple[int, ...] | None = None
    # Axes inside one element, dense, which follow `shape`: (4,) for `float4*`, (8,) for `float (*)[8]`.
    lanes: tuple[int, ...] = ()
    # The scalars of a struct element, which form a last axis, and the size of that struct.
    fields: tuple[Field, ...] = ()
    struct_size: int = 0
    # A row pitch in bytes that holds for whatever shape is given later, as in cudaPitchedPtr.
    pitch: int | None = None
    # cuda-gdb's address space: "generic", "global", "shared", "local", "constant" or "parameter".
    space: str = "generic"
    # Two 4-bit elements to a byte. The strides then count half bytes.
    packed: bool = False

    def description(self) -> Description:
        """For the engine, which knows nothing of address spaces."""
        return Description(**{name: value for name, value in self._asdict().items() if name != "space"})
