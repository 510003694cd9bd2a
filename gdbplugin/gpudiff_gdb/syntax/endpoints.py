"""How a reference is named."""

from __future__ import annotations

import os
from typing import Callable

from .. import ranks


def reference_path(name: str | None, socket_path: Callable[[str], str]) -> str:
    """The socket for a name, a path or an ipc:// endpoint. By default, for GPUDIFF_REFERENCE and the rank.

    native/lockstep/settings.cpp has the same rule for C++ programs.
    """
    rank = None if name else ranks.own()
    name = name or os.environ.get("GPUDIFF_REFERENCE") or "default"
    if name.startswith("ipc://"):
        name = name[len("ipc://") :]
    elif "/" not in name:
        return socket_path(f"reference-{name}.sock" if rank is None else f"reference-{name}-rank{rank}.sock")
    return os.path.abspath(os.path.expanduser(name))
