"""What the plugin does when it is loaded, and when a program starts. It runs always, so it imports little."""

from __future__ import annotations

import os

import gdb

from gpudiff_common import ranks

from .. import settings
from . import events


def _on_new_objfile(event: gdb.NewObjFileEvent) -> None:
    # gdb learns of both before the process has run one instruction, but of the vDSO alone if auto-solib-add
    # is off.
    name = os.path.basename(event.new_objfile.filename or "")
    is_first = name.startswith(("ld-", "ld.", "system-supplied DSO"))
    if is_first and settings.preload() and gdb.selected_inferior().pid:
        from . import preload

        preload.at_start()


def connect() -> None:
    events.connect()
    gdb.set_convenience_variable("gpu_rank", ranks.own() or 0)
    gdb.events.new_objfile.connect(_on_new_objfile)
