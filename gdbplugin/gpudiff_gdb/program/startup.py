"""What the plugin does when it is loaded, and when a program starts. It runs always, so it imports little."""

from __future__ import annotations

import contextlib
import os

import gdb

from gpudiff_common import ranks

from .. import settings
from . import events


def _on_new_objfile(event: gdb.NewObjFileEvent) -> None:
    # The loader is the first library that gdb learns of, before the process has run one instruction.
    is_loader = os.path.basename(event.new_objfile.filename or "").startswith(("ld-", "ld."))
    if is_loader and settings.preload() and gdb.selected_inferior().pid:
        from . import preload

        preload.at_start()


def connect() -> None:
    events.connect()
    gdb.set_convenience_variable("gpu_rank", ranks.own() or 0)
    gdb.events.new_objfile.connect(_on_new_objfile)
    # Otherwise gdb leaves other threads running inside Breakpoint.stop(). It cannot change once a program
    # runs.
    with contextlib.suppress(gdb.error):
        if "auto" in (gdb.execute("maint show target-non-stop", to_string=True) or ""):
            gdb.execute("maint set target-non-stop off")
