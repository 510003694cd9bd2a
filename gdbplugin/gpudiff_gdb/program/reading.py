"""The `debugger` route: fills the engine's shared memory with bytes that the debugger reads itself."""

from __future__ import annotations

import ctypes
import itertools
from typing import Callable, Iterator

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import Gather
from gpudiff_common.protocol.peers import Read

from .. import bridge
from . import cuda_gdb
from .process import Process

# Between reads of this size, Ctrl-C gets through.
_CHUNK = 4 << 20


def _chunks(gather: Gather) -> Iterator[tuple[int, int]]:
    steps = [range(0, count * stride, stride) for count, stride in reversed(gather.steps)]
    for offsets in itertools.product(*steps):
        for done in range(0, gather.run, _CHUNK):
            yield gather.address + sum(offsets) + done, min(_CHUNK, gather.run - done)


def _fill(request: Read, read: Callable[[int, int], bytes]) -> None:
    output = bridge.call("map_window", request=request)
    for address, size in _chunks(request.gather):
        data = read(address, size)
        if len(data) != size:
            raise Error(
                f"the debugger read {len(data):,} of {size:,} bytes at {address:#x}. Check the extent."
            )
        ctypes.memmove(output, data, size)
        output += size


def read_device(process: Process, space: str, request: Read) -> None:
    try:
        _fill(request, lambda address, size: cuda_gdb.read(space, address, size))
    except Error as error:
        if process.is_core:
            raise Error(f"{error} A GPU core dump may also lack pooled, mapped and managed memory.") from None
        raise


def read_host(process: Process, request: Read) -> None:
    if process.is_local:
        try:
            bridge.call("read_process", pid=process.tid, request=request)
            return
        except Error:
            pass  # Some sandboxes forbid it. The range is known to be ordinary memory, so gdb reads it truly.
    try:
        _fill(request, lambda address, size: bytes(process.inferior.read_memory(address, size)))
    except gdb.error as error:
        raise Error(f"{error}. Check the pointer and the extent.") from None
