"""`gpu-watch`"""

from __future__ import annotations

import itertools
import os
from typing import NamedTuple

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import Output
from gpudiff_common.protocol.operands import ArgumentOperand, RecordingOperand, walk
from gpudiff_common.recordings.writer import folder_to_write
from gpudiff_common.syntax.operands import parse_operand
from gpudiff_common.syntax.watches import WATCH, form_of, location_of, operands_among
from gpudiff_common.syntax.words import split_words

from ..expressions import is_type
from ..watch import checks, session
from ..watch.breakpoint import Watch
from ..watch.launch import LaunchWatch
from ..watch.script import Script
from ..watch.verdict import Check
from .output import show


class _Use(NamedTuple):
    """A watch's part in a recording."""

    folder: str
    records: bool


_uses: dict[Watch, _Use] = {}


def _later(_: str) -> int:
    """Extents are evaluated at the hits. For now only the syntax is checked."""
    return 1


def run(text: str) -> None:
    words, options = WATCH.parse(split_words(text, is_type), _later)
    if not words and set(options) <= {"json"}:
        scores = session.scores()
        listing = "\n".join(score.text() for score in scores) or f"No watches. {WATCH.line}"
        show(Output(text=listing, report={"watches": [score.summary() for score in scores]}), options)
        return
    form = form_of(words, options)
    line = checks.Line(
        text, options, [parse_operand(word, _later) for word in operands_among(words, options)]
    )
    use = _use_of(line)
    name = _name(line, use)
    check: Check
    if form == "script":
        check = Script(options["script"])
    elif use:
        check = (checks.Record if use.records else checks.Replay)(line, name, use.folder)
    else:
        check = checks.Finite(line) if form == "finite" else checks.Compare(line)
    watch: Watch
    if "after" in options:
        truth = [parse_operand(options["truth"], _later)] if "truth" in options else []
        versions = [it.version for it in walk([*line.operands, *truth]) if isinstance(it, ArgumentOperand)]
        watch = LaunchWatch(options["after"], name, check, options, form == "script" or "before" in versions)
        gdb.write(f"gpu-watch {watch.breakpoint.number}: after {options['after']}\n")
    else:
        watch = Watch(location_of(words[0]), name, check, options)
    session.watches.append(watch)
    if use:
        _uses[watch] = use
    if watch.breakpoint.pending and "after" not in options:
        gdb.write(
            "The watch waits for a library with this location. If none will come, check the spelling.\n"
        )


def _use_of(line: checks.Line) -> _Use | None:
    expected = line.operands[1] if len(line.operands) > 1 else None
    for operand in walk(line.operands):
        if isinstance(operand, RecordingOperand) and operand is not expected:
            raise Error(f"{operand.label} is a recording, so it can only be EXPECTED.")
    if "record" in line.options:
        return _Use(os.path.realpath(folder_to_write(line.options["record"])), True)
    if isinstance(expected, RecordingOperand):
        return _Use(os.path.realpath(checks.recording_to_read(expected.path)), False)
    return None


def _name(line: checks.Line, use: _Use | None) -> str:
    """Never the location, which changes when the source is edited."""
    for watch in [watch for watch in _uses if not watch.breakpoint.is_valid()]:
        del _uses[watch]
    if use and _Use(use.folder, not use.records) in _uses.values():
        raise Error(f"one run cannot both record {use.folder} and follow it. Delete the other watch first.")
    taken = [watch.name for watch, theirs in _uses.items() if theirs == use]
    given: str | None = line.options.get("name")
    if given in taken and use and use.records:
        raise Error(f"another watch already records '{given}' there. Give another --name.")
    if line.operands:
        plain = " ".join(line.operands[0].label.split())
    else:
        plain = os.path.basename(line.options["script"])
    numbered = itertools.chain([plain], (f"{plain}#{number}" for number in itertools.count(2)))
    return given or next(name for name in numbered if name not in taken)
