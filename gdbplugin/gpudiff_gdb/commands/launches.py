"""`gpu-launches`"""

from __future__ import annotations

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import Output
from gpudiff_common.syntax.launches import LAUNCHES, positive

from ..launches import availability, display, log
from ..launches.sites import Sources
from ..scopes import frame_kept
from .output import show


def run(line: str) -> None:
    words, options = LAUNCHES.parse(line.split(), int)
    try:
        count = positive(words[0]) if words else 10
    except ValueError as fault:
        raise Error(f"N is {fault}, not '{words[0]}'.") from None
    availability.require_followed()
    inferior = gdb.selected_inferior()
    if not inferior.pid:
        raise Error("the program is not running. Start it with `run`, and stop it before it ends.")
    found = log.of(inferior)
    launches = found.last_launches(count) if found else []
    sources = Sources()
    with frame_kept():
        if options.get("json"):
            show(
                Output(text="", report={"launches": [display.to_json(it, sources) for it in launches]}),
                options,
            )
            return
        lines = [display.headline(launch, sources) for launch in launches]
    if len(launches) < count and launches and launches[0].number != 1:
        lines.insert(0, f"Only the last {len(launches):,} are kept.")
    show(Output(text="\n".join(lines) or "The program has launched no kernel yet.", report={}), options)
