"""What `set gpu-compare` can set."""

from __future__ import annotations

from typing import Callable, NamedTuple

from . import usages


def _tolerance(text: str) -> float | None:
    return None if text in ("auto", "") else usages.tolerance(text)


def _seconds(text: str) -> float:
    seconds = 1e9 if text == "unlimited" else usages.tolerance(text)
    if seconds == 0:
        raise ValueError("seconds above 0, or unlimited")
    return seconds


class Setting(NamedTuple):
    name: str
    what: str
    details: str
    default: str | bool
    # gdb has no parameter type for fractions, so these are text that we read.
    read: Callable[[str], object] | None = None


SETTINGS = (
    Setting("rtol", "the relative tolerance", "A number, or auto for the dtype's own.", "auto", _tolerance),
    Setting("atol", "the absolute tolerance", "A number, or auto for the dtype's own.", "auto", _tolerance),
    Setting("show", "how many mismatches are listed", "--show overrides it.", "10", usages.count),
    Setting("timeout", "the time limit of each wait", "In seconds, or unlimited.", "30", _seconds),
    Setting("sync", "whether commands wait for queued GPU work", "Off is --no-sync for every command.", True),
    Setting(
        "preload",
        "whether the helper is loaded into programs",
        "Off leaves only cuda-gdb's slow reads of device memory.",
        True,
    ),
)
