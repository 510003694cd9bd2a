"""How a reference is named."""

from __future__ import annotations

import os
from typing import Callable

# torchrun's comes first: under another launcher, all its workers inherit one rank from that.
_RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")


def launcher_rank() -> str | None:
    """This process's rank under mpirun, srun or torchrun."""
    values = (os.environ.get(name, "") for name in _RANK_VARIABLES)
    return next((value for value in values if value.isascii() and value.isdigit()), None)


def reference_path(name: str | None, socket_path: Callable[[str], str]) -> str:
    """The socket for a name, a path or an ipc:// endpoint. By default, for GPUDIFF_REFERENCE and the rank.

    native/lockstep/settings.cpp has the same rule for C++ programs.
    """
    rank = None if name else launcher_rank()
    name = name or os.environ.get("GPUDIFF_REFERENCE") or "default"
    if name.startswith("ipc://"):
        name = name[len("ipc://") :]
    elif "/" not in name:
        return socket_path(f"reference-{name}-rank{rank}.sock" if rank else f"reference-{name}.sock")
    return os.path.abspath(os.path.expanduser(name))
