"""Whether 4-bit numbers lie one or two to a byte."""

from __future__ import annotations

import math

from gpudiff_common.dtypes import split_bytes
from gpudiff_common.errors import Error

from ..buffer import Buffer
from . import names
from .layout import View


def arrange(buffer: Buffer, found: View, reinterpret: bool) -> Buffer:
    """`buffer` is `found` as if each number took a byte."""
    if isinstance(found.element, str):
        # A container that is typed at run time counts bytes, as a tensor does.
        if found.shape is None:
            return buffer._replace(packed=True)
        shape, strides = split_bytes(found.shape, found.byte_strides())
        return buffer._replace(shape=shape, strides=strides, packed=True)
    if math.prod(buffer.lanes) > found.item_size:
        doubled = buffer.strides and tuple(2 * stride for stride in buffer.strides)
        return buffer._replace(strides=doubled, packed=True)
    if buffer.shape is not None or buffer.lanes:
        # As bytes, so that a 4-bit dtype from the user always means two to a byte.
        return buffer._replace(dtype="uint8") if reinterpret else buffer
    # C++ gives each number a byte, yet libraries point at packed data with these types. CUTLASS always does.
    if not reinterpret and "__nv_fp4_e2m1" in names.aliases(found.element):
        raise Error(
            "its numbers may lie one or two to a byte. For two, give --dtype float4_e2m1fn; "
            "for one, add --strides 2 as well"
        )
    return buffer._replace(packed=True)
