"""Puts the focus on the writer at which the last run has stopped, and says where that is."""

from __future__ import annotations

import contextlib
import os
import re

import gdb

from ..program import cuda_gdb
from ..scopes import run
from .messages import Stop


def arrive(stop: Stop) -> str:
    if "transfer" in stop:
        return f"Stopped before that {stop['operation']}."
    if "trigger" not in stop:
        return f"Stopped before launch {stop['launch']:,}."
    _read_lines()
    block, thread = _focus_on(stop["block"], stop["thread"])
    _select_frame_at(stop["sources"])
    if [block, thread] == [stop["block"], stop["thread"]]:
        text = f"Stopped in that thread, before the {stop['operation']}."
    else:
        text = (
            f"Stopped before that {stop['operation']}. In this run it is made by block {_text(block)} thread "
            f"{_text(thread)}."
        )
    if stop["lost_variables"]:
        text += (
            " To see its variables, keep the PTX in the program: build with -arch=sm_XX, not -arch=native."
        )
    return text


def _read_lines() -> None:
    """See native/rewriter/compile_unit.hpp."""
    for image in filter(cuda_gdb.is_device_code, gdb.objfiles()):
        image.lookup_global_symbol("gpudiff_rewritten")
    gdb.invalidate_cached_frames()


def _text(coordinates: list[int]) -> str:
    return f"({','.join(map(str, coordinates))})"


def _focus() -> list[list[int]]:
    return [list(map(int, it.split(","))) for it in re.findall(r"\(([\d,]+)\)", run("cuda block thread"))]


def _focus_on(block: list[int], thread: list[int]) -> list[list[int]]:
    """Where the breakpoint is predicated, it halts other lanes of the warp with it."""
    first, address = _focus(), gdb.newest_frame().pc()
    if first == [block, thread] or first[0] != block:
        return first
    with contextlib.suppress(gdb.error):
        run(f"cuda thread {_text(thread)}")
        if gdb.newest_frame().pc() != address:
            run(f"cuda thread {_text(first[1])}")
    return _focus()


def _select_frame_at(sources: list[str]) -> None:
    """The user's own, where the write is in a function of the toolkit."""
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame:
        where = frame.find_sal()
        if where.symtab and f"{os.path.basename(where.symtab.filename)}:{where.line}" in sources:
            frame.select()
            return
        frame = frame.older()
