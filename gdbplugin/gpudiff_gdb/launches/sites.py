"""Finds the user's own code among the callers of the driver."""

from __future__ import annotations

import os
import re
from typing import Iterator, Sequence

import gdb

from gpudiff_common.sites import Place, index_of_users, users_line

from ..scopes import run
from ..terminal import announce
from . import log
from .log import Site


def _library_at(address: int) -> str:
    return os.path.basename(gdb.solib_name(address) or gdb.selected_inferior().progspace.filename or "")


def _places_at(address: int) -> Iterator[Place]:
    """Innermost first. gdb gives an inlined function the file and line of its call."""
    where = gdb.find_pc_line(address)
    file, line = where.symtab.fullname() if where.symtab else None, where.line
    try:
        block = gdb.block_for_pc(address)
    except RuntimeError:
        block = None
    functions = []
    while block and not block.is_static and not block.is_global:
        functions += [block.function] if block.function else []
        block = block.superblock
    if not functions:
        name = re.match(r"(.*?)(?: \+ \d+)? in section", run(f"info symbol {address:#x}"))
        yield Place(_library_at(address), name[1] if name else "", file, line)
    for function in functions:
        yield Place(_library_at(address), function.name, file, line)
        file, line = function.symtab.fullname(), function.line


def source_of(return_addresses: Sequence[int], kernel: str | None = None) -> str | None:
    """The user's line, as FILE:LINE."""
    return users_line([place for address in return_addresses for place in _places_at(address - 1)], kernel)


class Sources:
    """Looks each site up once, for one command."""

    def __init__(self) -> None:
        self._known: dict[tuple[Site, str | None], str | None] = {}

    def of(self, site: Site, kernel: str | None = None) -> str | None:
        if site.python:
            return f"{os.path.basename(site.python[0])}:{site.python[1]}"
        if (site, kernel) not in self._known:
            self._known[site, kernel] = source_of(site.return_addresses, kernel)
        return self._known[site, kernel]


def users_frame() -> gdb.Frame:
    """Of the selected thread, which is inside a call of the driver."""
    frames: list[gdb.Frame] = []
    places = []
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame and len(frames) < 64:
        where = frame.find_sal()
        frames.append(frame)
        places.append(
            Place(
                _library_at(frame.pc() - 1),
                frame.name() or "",
                where.symtab and where.symtab.fullname(),
                where.line,
            )
        )
        try:
            frame = frame.older()
        except gdb.error:
            break
    found = log.of(gdb.selected_inferior())
    number = found.header.observed_launch if found else 0
    kernel = found.launches(range(number, number + 1))[0].kernel.name if found and number else None
    return frames[index_of_users(places, kernel) or 0]


def show_users_frame() -> None:
    announce(run(f"frame {users_frame().level()}"))
