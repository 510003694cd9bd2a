"""The program's address space. Device memory shows as pages without access, which gdb reads as zeros."""

from __future__ import annotations

import bisect
import functools
import re
from typing import NamedTuple

import gdb

from gpudiff_common.errors import Error

from ..scopes import run


class Region(NamedTuple):
    start: int
    end: int
    is_host: bool  # Ordinary memory, whose true contents the debugger can read.
    path: str = ""
    inode: str = ""


class Maps:
    def __init__(self, regions: list[Region]) -> None:
        self.regions = sorted(regions)
        self._starts = [region.start for region in self.regions]
        self._named: dict[str, Region | None] = {}

    def _index(self, address: int) -> int | None:
        index = bisect.bisect_right(self._starts, address) - 1
        return index if index >= 0 and address < self.regions[index].end else None

    def at(self, address: int) -> Region | None:
        index = self._index(address)
        return None if index is None else self.regions[index]

    def host_range(self, address: int) -> tuple[int, int] | None:
        """The unbroken run of ordinary memory around an address."""
        low = high = self._index(address)
        regions = self.regions
        if low is None or high is None or not regions[low].is_host:
            return None
        while low > 0 and regions[low - 1].is_host and regions[low - 1].end == regions[low].start:
            low -= 1
        while (
            high + 1 < len(regions)
            and regions[high + 1].is_host
            and regions[high + 1].start == regions[high].end
        ):
            high += 1
        return regions[low].start, regions[high].end

    def named(self, part: str) -> Region | None:
        if part not in self._named:
            self._named[part] = next((region for region in self.regions if part in region.path), None)
        return self._named[part]


def _is_device_file(path: str) -> bool:
    return path.startswith(("/dev/nvidia", "/dev/dxg"))


# It seldom changes between stops.
@functools.lru_cache(maxsize=1)
def _parse(text: str) -> Maps:
    regions = []
    for line in text.splitlines():
        span, access, _, _, inode, *rest = line.split(None, 5)
        start, _, end = span.partition("-")
        path = rest[0] if rest else ""
        regions.append(
            Region(int(start, 16), int(end, 16), access[0] == "r" and not _is_device_file(path), path, inode)
        )
    return Maps(regions)


def of_local(pid: int, thread: int) -> Maps:
    # By a live thread: after `main` calls pthread_exit, the process's own entry is empty.
    with open(f"/proc/{pid}/task/{thread}/maps", errors="replace") as file:
        return _parse(file.read())


def of_remote(pid: int) -> Maps:
    import tempfile  # It is slow to load, and every start of the debugger imports this module.

    with tempfile.NamedTemporaryFile("r", errors="replace") as file:
        try:
            run(f"remote get /proc/{pid}/maps {file.name}")
            return _parse(file.read())
        except gdb.error as error:
            fault = str(error)
    # Valgrind serves no files, but it runs the program in its own process, on this machine.
    connection = gdb.selected_inferior().connection
    if connection and "vgdb" in (connection.details or ""):
        thread = gdb.selected_thread().ptid[1]
        return of_local(thread, thread)
    if "libcuda.so" in run("info sharedlibrary"):
        raise Error(
            f"cannot tell host memory from device memory, as this target does not give its map: {fault}"
        )
    # Without the driver there is no device memory, and the debugger itself refuses what it cannot read.
    return Maps([Region(0, 2**63, True)])


def of_core() -> Maps:
    """A core keeps no read permission, so only writable contents and mapped files count as host memory."""
    try:
        files = run("info proc mappings")
    except gdb.error:
        return Maps([])  # A GPU core has no host side.
    if not getattr(gdb.current_progspace(), "filename", None):
        return Maps([])  # Listing the sections would crash the debugger.
    regions = {}
    for start, end, path in re.findall(r"^\s*0x(\w+)\s+0x(\w+)\s+0x\w+\s+0x\w+\s+(/.*)$", files, re.M):
        is_file = not path.startswith(("/dev/", "/memfd:"))
        regions[int(start, 16)] = Region(int(start, 16), int(end, 16), is_file, path)
    for start, end, flags in re.findall(r"0x(\w+)->0x(\w+) at \w+: load\w+ (.*)", run("maint info sections")):
        known = regions.get(int(start, 16), Region(int(start, 16), int(end, 16), False))
        has_data = "HAS_CONTENTS" in flags and "READONLY" not in flags and not _is_device_file(known.path)
        regions[known.start] = known._replace(is_host=known.is_host or has_data)
    return Maps(list(regions.values()))
