"""Opens the files that arrays are read from, and the scratch files that they are converted into."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from gpudiff_common.errors import Error

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_KINDS = {stat.S_IFDIR: "a directory", stat.S_IFIFO: "a FIFO", stat.S_IFSOCK: "a socket"}


def expand(path: str) -> str:
    if "\0" in path:
        raise Error("a path cannot hold a NUL character")
    return os.path.expanduser(path)


def require_regular(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        kind = _KINDS.get(stat.S_IFMT(status.st_mode), "a device")
        raise Error(f"it is {kind}; name a regular file")


def open_regular(path: str) -> BinaryIO:
    path = expand(path)
    try:
        # Checked before opening, because opening a device can have effects of its own.
        require_regular(os.stat(path))
    except FileNotFoundError:
        where = "" if os.path.isabs(path) else f" in {os.getcwd()}"
        raise Error(f"no such file{where}; check the path") from None
    # O_NONBLOCK and the second check cover a FIFO that took the file's place meanwhile.
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        require_regular(os.fstat(fd))
    except BaseException:
        os.close(fd)
        raise
    return open(fd, "rb")


def path_of(file: BinaryIO) -> str:
    """For a library that opens files itself."""
    return os.readlink(f"/proc/self/fd/{file.fileno()}")


def size_of(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


@contextmanager
def scratch(nbytes: int = 0) -> Iterator[BinaryIO]:
    """An unlinked temporary file. `nbytes`, where known, lets a lack of room show at once."""
    import tempfile

    # /tmp is often held in memory, which a converted file of any size must not fill.
    choices = (os.environ.get("TMPDIR", ""), "/var/tmp")
    folder = next((c for c in choices if os.access(c, os.W_OK)), None) or tempfile.gettempdir()
    no_room = Error(f"no room in {folder} for a converted copy; free some, or set TMPDIR to a larger disk")
    disk = os.statvfs(folder)
    if disk.f_blocks and nbytes > disk.f_bfree * disk.f_frsize:
        raise no_room
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            yield file
    except OSError as error:
        if error.errno in NO_ROOM:
            raise no_room from error
        raise
