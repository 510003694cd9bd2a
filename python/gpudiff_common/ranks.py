"""Keeps the processes of one cluster job out of each other's files."""

from __future__ import annotations

import os
import re

# The innermost launcher first: torchrun and mpirun are often started by srun.
_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")


def own() -> int | None:
    """native/core/base/rank.cpp has the same rule, for programs without Python."""
    values = (os.environ.get(name, "") for name in _VARIABLES)
    return next((int(value) for value in values if re.fullmatch("[0-9]{1,9}", value)), None)


def name(rank: int) -> str:
    return f"rank-{rank}"


def own_folder(path: str) -> str:
    rank = own()
    return path if rank is None else os.path.join(path, name(rank))


def own_file(path: str) -> str:
    rank = own()
    stem, suffix = os.path.splitext(path)
    return path if rank is None else f"{stem}.{name(rank)}{suffix}"


def inside(path: str) -> list[int]:
    """The ranks that have a folder there."""
    entries = os.listdir(path) if os.path.isdir(path) else []
    return sorted(int(entry[5:]) for entry in entries if re.fullmatch("rank-(0|[1-9][0-9]*)", entry))
