"""Says why launches cannot be followed, where they cannot."""

from __future__ import annotations

import gdb

from gpudiff_common.errors import Error

from .. import settings
from ..program import events
from . import log


def why_not_followed(inferior: gdb.Inferior) -> str | None:
    """None also for a program that has yet to start, or to use CUDA."""
    kind = events.target_kind(inferior)
    if kind != "native":
        return "a core dump has no record of them." if kind == "core" else "the program is remote."
    found = log.of(inferior)
    if found:
        return found.failure + "." if found.failure else None
    if inferior.pid and _is_preloaded(inferior.pid):
        return None
    if not settings.preload():
        return "gpudiff's library is switched off. `set gpu-compare preload on`, and run the program again."
    if inferior.num in events.preload_faults:
        return events.preload_faults[inferior.num]
    if inferior.pid:
        return "the program started without gpudiff's library, as after `attach`. Start it with `run`."
    return None


def _is_preloaded(pid: int) -> bool:
    """After `attach` the library is opened late, hooks nothing, and makes its table at once."""
    with open(f"/proc/{pid}/maps", "rb") as file:
        maps = file.read()
    has_no_libraries_yet = b"/libc.so" not in maps and b"/libc-" not in maps and b"/ld-" in maps
    return has_no_libraries_yet or (b"libgpudiff_preload.so" in maps and b"gpudiff-table" not in maps)


def require_followed() -> None:
    reason = why_not_followed(gdb.selected_inferior())
    if reason:
        raise Error(f"launches cannot be followed: {reason}")
