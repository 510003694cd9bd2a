"""Keeps a breakpoint's hit from being reported twice, in a program with several threads.

To leave a breakpoint, plain gdb runs a copy of the instruction while the other threads go on. If one of those
stops first, the step is still due at that stop, and gdb forgets it once the thread has been parked. Without
`displaced-stepping` the step is made before any other thread moves.
"""

from __future__ import annotations

import gdb

from . import cuda_gdb


def finish_before_others_run() -> None:
    """From this stop until the program ends."""
    if (
        not cuda_gdb.is_present()
        and gdb.parameter("displaced-stepping") is None
        and not gdb.parameter("non-stop")
    ):
        gdb.execute("set displaced-stepping off")
        gdb.events.exited.connect(_restore)


def _restore(_event: object) -> None:
    gdb.events.exited.disconnect(_restore)
    if gdb.parameter("displaced-stepping") is False:
        gdb.execute("set displaced-stepping auto")
