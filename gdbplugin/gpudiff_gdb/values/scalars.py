"""Single numbers: extents, and the arguments of reference functions."""

from __future__ import annotations

import gdb

from . import members
from .views import explained


def scalar(value: gdb.Value) -> bool | int | float | None:
    """The number in an arithmetic or enum value, which this reads. None for any other value."""
    try:
        value = members.referent(value)
        code = members.code(value.type)
        if code == gdb.TYPE_CODE_BOOL:
            return bool(int(value))
        if code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM):
            return int(value)
        return float(value) if code == gdb.TYPE_CODE_FLT else None
    except gdb.error as error:
        raise explained(error) from None
