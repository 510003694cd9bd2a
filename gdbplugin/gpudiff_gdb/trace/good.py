"""`good:N`: what the good run of the last `gpu-trace --good` left in the guilty launch's arguments."""

from __future__ import annotations

import os
from typing import Any, Mapping, NamedTuple

from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import MemoryInfo
from gpudiff_common.protocol.operands import ArgumentOperand, CopyOperand

from ..buffer import Buffer
from ..launches.log import Launch
from ..launches.operands import LaunchOperands


class _Kept(NamedTuple):
    number: int | None
    symbol: str
    # By "PARAMETER+OFFSET": the "path" of a copy of the buffer, and where the pointer's element "start"s.
    files: Mapping[str, Any]


_kept: _Kept | None = None


def keep(launch: Launch, files: Mapping[str, Any]) -> None:
    global _kept
    _kept = _Kept(launch.number, launch.kernel.symbol, files) if files else None


def forget() -> None:
    global _kept
    _kept = None


def resolve(operand: ArgumentOperand, operands: LaunchOperands) -> CopyOperand:
    """It has the type that arg: gives."""
    label = operand.label
    if not _kept:
        raise Error(f"{label} is known only after `gpu-trace --good`, once it has compared data.")
    launch = operands.current.launch
    if (launch.number, launch.kernel.symbol) != _kept[:2]:
        raise Error(f"{label} was kept only for launch {_kept.number:,}, and this stop is at another.")
    argument, found = operands.argument(operand.parameter), operands.as_launched(operand)
    offset = operands.pointer_offset(operand)
    if offset is None or not isinstance(found, Buffer):
        raise Error(f"{label} is not a pointer. Only the memory behind pointers is kept of the good run.")
    within = offset - argument.offset
    file = _kept.files.get(f"{argument.position}+{within}")
    if not file:
        raise Error(
            f"{label} was not kept: the good run's launch has no GPU buffer there, or it did not fit."
        )
    pointer = int.from_bytes(argument.data[within : within + 8], "little")
    description = found._replace(address=file["start"] + found.address - pointer).description()
    memory = MemoryInfo(size=os.path.getsize(file["path"]), name="the good run's buffer")
    return operand.convert(CopyOperand, path=file["path"], description=description.replace(memory=memory))
