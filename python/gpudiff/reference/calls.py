"""Runs a published function on copies of the program's buffers."""

import math
import mmap
import os
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from gpudiff.reference.frameworks import converters
from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import WindowName
from gpudiff_common.protocol.peers import Argument


def map_arguments(window: WindowName) -> mmap.mmap | None:
    """The caller's shared memory. None if that is on another machine."""
    try:
        if os.readlink(window.path) != f"/memfd:{window.token} (deleted)":
            return None
        with open(window.path, "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    except OSError:
        return None


def run(
    name: str, function: Callable[..., object], arguments: Sequence[Argument], data: mmap.mmap | bytearray
) -> object:
    values = [
        _number(argument.number) if argument.number else convert(_array(argument, data))
        for argument, convert in zip(arguments, converters(function, len(arguments)), strict=True)
    ]
    try:
        result = function(*values)
    except BaseException as error:
        inner = error.__traceback__.tb_next if error.__traceback__ else None
        shown = "".join(traceback.format_exception(type(error), error, inner)).rstrip()
        raise Error(f"ref:{name} failed:\n{shown}") from None
    if result is None or isinstance(result, tuple | dict):
        what = "nothing" if result is None else f"a {type(result).__name__}"
        raise Error(f"ref:{name} returned {what}. It must return the one array that is expected.")
    return result


def _number(text: str) -> int | float:
    try:
        return int(text)
    except ValueError:
        return float(text)


def _array(argument: Argument, data: mmap.mmap | bytearray) -> Any:
    import numpy as np

    from gpudiff.dtypes import to_numpy

    if argument.dtype is None:
        names, dtypes, offsets = zip(*argument.fields, strict=True)
        formats = [to_numpy(name) for name in dtypes]
        dtype = np.dtype(
            {"names": names, "formats": formats, "offsets": offsets, "itemsize": argument.struct_size}
        )
    else:
        dtype = to_numpy(argument.dtype)
    shape = argument.shape or ()
    return np.frombuffer(data, dtype, math.prod(shape), argument.offset).reshape(shape)
