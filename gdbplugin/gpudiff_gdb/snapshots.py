"""Copies kept by `gpu-snapshot`: nameless temporary files that the debugger holds open."""

from __future__ import annotations

import os
from typing import IO, NamedTuple

from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import Description
from gpudiff_common.syntax.options import nearest


class Snapshot(NamedTuple):
    file: IO[bytes]
    description: Description
    # Reasons to doubt the copy, which hold for every comparison with it.
    warnings: tuple[str, ...]


kept: dict[str, Snapshot] = {}


def path_of(file: IO[bytes]) -> str:
    return f"/proc/{os.getpid()}/fd/{file.fileno()}"


def find(name: str) -> Snapshot:
    if name not in kept:
        hint = nearest(name, kept)
        raise Error(f"there is no snapshot '{name}'.{hint} Take one with `gpu-snapshot {name} OPERAND`.")
    return kept[name]
