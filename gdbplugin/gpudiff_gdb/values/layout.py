"""Where a value's data lies, with the element still a gdb type. This is what adapters return."""

from __future__ import annotations

from typing import Iterable, NamedTuple

import gdb

from . import dtypes


class View(NamedTuple):
    address: int
    # A gdb type, or the name of a dtype for containers that are typed at run time.
    element: gdb.Type | str
    shape: tuple[int, ...] | None = None
    # In bytes. None for dense row-major elements.
    strides: tuple[int, ...] | None = None
    pitch: int | None = None
    space: str = "generic"

    @property
    def item_size(self) -> int:
        return dtypes.ITEM_SIZES[self.element] if isinstance(self.element, str) else self.element.sizeof

    def byte_strides(self) -> tuple[int, ...]:
        return dense_strides(self.shape or (), self.item_size) if self.strides is None else self.strides

    def reach(self) -> tuple[int, int]:
        """The bytes that the elements occupy, as a half-open range relative to `address`."""
        if self.shape is None or 0 in self.shape:
            return 0, 0
        steps = [(extent - 1) * stride for extent, stride in zip(self.shape, self.byte_strides())]
        return sum(min(step, 0) for step in steps), sum(max(step, 0) for step in steps) + self.item_size


def dense_strides(shape: Iterable[int], step: int = 1, order: str = "C") -> tuple[int, ...]:
    direction = -1 if order == "C" else 1
    strides = []
    for extent in list(shape)[::direction]:
        strides.append(step)
        step *= extent
    return tuple(strides[::direction])
