"""`gpu-trace`"""

from __future__ import annotations

import tempfile

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.syntax import traces
from gpudiff_common.syntax.words import split_words

from .. import terminal
from ..blame import suspects
from ..launches import availability
from ..program import rerun
from ..trace import good, search, stop

# That of the last search. It holds the good run's arguments.
_folder: tempfile.TemporaryDirectory[str] | None = None


def run(line: str) -> None:
    global _folder
    options = traces.TRACE.parse(split_words(line), int).options
    traces.check(options)
    inferior = gdb.selected_inferior()
    if not inferior.progspace.filename:
        raise Error("there is no program to trace. Name it with `file PROGRAM`, and give it `set args`.")
    if inferior.pid and inferior.was_attached:
        raise Error("the search runs the program again, which `attach` rules out. `detach`, and `set args`.")
    availability.require_followed()
    rerun.ask_to_discard("gpu-trace")
    good.forget()
    suspects.remember(None, is_from_trace=True)
    _folder = tempfile.TemporaryDirectory(prefix="gpudiff-trace-")
    answer = search.run(options, _folder.name)
    terminal.write(answer["text"] + "\n")
    if answer["plan"]:
        stop.go_to(answer["plan"], quiet="json" in options)
    elif answer["status"] == "error" and "json" not in options:
        raise Error("the search did not come to a verdict.")
