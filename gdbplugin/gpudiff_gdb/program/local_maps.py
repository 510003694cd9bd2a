"""The address space of a process on this machine, looked up one address at a time where Linux allows it.

Listing it takes time for each mapping, and a program that loads PyTorch has thousands.
"""

from __future__ import annotations

import ctypes
import fcntl
import os
import struct

from . import maps
from .maps import Maps, Region

# Since Linux 6.11: struct procmap_query of linux/fs.h.
_PROCMAP_QUERY = 0xC0686611
_QUERY = struct.Struct("<Q8xQ56xI4xQ8x")  # Its size, the address, and the size and place of `_path`.
_ANSWER = struct.Struct("<24xQQQ16xQ8xI20x")  # Start, end, access, inode, and the size of the path.
_READABLE = 1
_path = ctypes.create_string_buffer(4096)

# Where a name was found last, in whichever process.
_last_seen: dict[str, int] = {}


class LocalMaps:
    """Answers as `Maps` does, for one stop."""

    def __init__(self, pid: int, thread: int) -> None:
        # By a live thread: after `main` calls pthread_exit, the process's own entry is empty.
        self._file = f"/proc/{pid}/task/{thread}/maps"
        self._found: list[Region] = []
        self._whole: Maps | None = None

    @property
    def _listed(self) -> Maps:
        self._whole = self._whole or maps.of_file(self._file)
        return self._whole

    def at(self, address: int) -> Region | None:
        if self._whole:
            return self._whole.at(address)
        for region in self._found:
            if region.start <= address < region.end:
                return region
        try:
            self._found.append(self._query(address))
        except (OSError, struct.error):
            # An older kernel, or an address at which nothing is.
            return self._listed.at(address)
        return self._found[-1]

    def host_range(self, address: int) -> tuple[int, int] | None:
        region = self.at(address)
        return self._listed.host_range(address) if region and region.is_host else None

    def named(self, part: str) -> Region | None:
        region = self.at(_last_seen[part]) if part in _last_seen else None
        if not region or part not in region.path:
            region = self._listed.named(part)
        if region:
            _last_seen[part] = region.start
        return region

    def _query(self, address: int) -> Region:
        query = _QUERY.pack(_QUERY.size, address, len(_path), ctypes.addressof(_path))
        file = os.open(self._file, os.O_RDONLY)
        try:
            start, end, access, inode, has_path = _ANSWER.unpack(fcntl.ioctl(file, _PROCMAP_QUERY, query))
        finally:
            os.close(file)
        path = _path.value.decode(errors="replace") if has_path else ""
        return Region(
            start, end, bool(access & _READABLE) and not maps.is_device_file(path), path, str(inode)
        )
