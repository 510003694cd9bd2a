"""Signals that were sent to the program, and that it has not taken yet."""

from __future__ import annotations

import re


def is_pending(number: int, pid: int, tid: int | None = None) -> bool:
    """For that thread alone or, without one, for the whole process. False if it has ended."""
    folder, field = (f"{pid}", "ShdPnd") if tid is None else (f"{pid}/task/{tid}", "SigPnd")
    try:
        with open(f"/proc/{folder}/status", errors="replace") as file:
            pending = re.search(rf"^{field}:\s*(\w+)", file.read(), re.M)
    except OSError:
        return False
    return bool(pending and int(pending[1], 16) >> (number - 1) & 1)
