"""Creates a file whole or not at all.

The file has no name until it is complete, so that a killed engine leaves no gigabytes behind. Libraries for
atomic writes all use a named draft, and `tempfile` makes its unnamed files impossible to link.
"""

import ctypes
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from gpudiff.formats.source import NO_ROOM, expand, require_regular
from gpudiff_common.errors import Error

_EXISTS = "the file exists; add --force to replace it"
_FALLOC_FL_KEEP_SIZE = 1


def check_creatable(path: str, *, force: bool) -> None:
    """For before long work, whose result would be lost if create() refused the path afterwards."""
    path = expand(path)
    if os.path.lexists(path) and not force:
        raise Error(f"{path} exists. Add --force to replace it.")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise Error(f"the folder of {path} does not exist. Create it first.")


@contextmanager
def create(path: str, *, force: bool) -> Iterator[BinaryIO]:
    """A file that appears at `path` only when the block ends without an exception."""
    path = expand(path)
    if not force and os.path.islink(path):
        raise Error(_EXISTS)
    # A symbolic link is written through, as a shell's redirection would.
    folder, name = os.path.split(os.path.realpath(path))
    try:
        directory = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    except FileNotFoundError:
        raise Error(f"the folder {folder} does not exist; create it first") from None
    temporary = f".gpudiff-{os.urandom(8).hex()}.tmp"
    try:
        mode = _mode_to_keep(directory, name, force)
        unnamed = _open_unnamed(directory)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        fd = os.open(temporary, flags, 0o666, dir_fd=directory) if unnamed is None else unnamed
        with open(fd, "wb") as file:
            if mode is not None:
                # Some file systems have no modes.
                with suppress(OSError):
                    os.fchmod(fd, mode)
            yield file
            file.flush()
            if unnamed is not None:
                os.link(f"/proc/self/fd/{fd}", temporary if force else name, dst_dir_fd=directory)
        # Only after closing, which is when a network file system reports a failed write.
        if force:
            os.replace(temporary, name, src_dir_fd=directory, dst_dir_fd=directory)
        elif unnamed is None:
            _move_unless_taken(directory, temporary, name)
    except FileExistsError:
        raise Error(_EXISTS) from None
    except OSError as error:
        if error.errno in NO_ROOM:
            advice = "nothing was written, so free some room or go elsewhere"
            raise Error(f"{error.strerror}; {advice}") from error
        raise
    finally:
        with suppress(OSError):
            os.unlink(temporary, dir_fd=directory)
        os.close(directory)


def reserve(file: BinaryIO, nbytes: int) -> None:
    """Claims disk space ahead: writing is faster, and a full disk shows before any data is fetched."""
    # os.posix_fallocate would write every block once more where the file system lacks the call.
    fallocate = ctypes.CDLL(None, use_errno=True).fallocate
    failed = fallocate(file.fileno(), _FALLOC_FL_KEEP_SIZE, ctypes.c_int64(0), ctypes.c_int64(nbytes))
    if failed and (code := ctypes.get_errno()) in NO_ROOM:
        raise OSError(code, os.strerror(code))


def _mode_to_keep(directory: int, name: str, force: bool) -> int | None:
    try:
        status = os.stat(name, dir_fd=directory)
    except FileNotFoundError:
        return None
    require_regular(status)
    if not force:
        raise Error(_EXISTS)
    return stat.S_IMODE(status.st_mode) & 0o777


def _open_unnamed(directory: int) -> int | None:
    """A file without a name, so that even SIGKILL leaves nothing. None where the system has no such files."""
    if not os.path.isdir("/proc/self/fd"):
        return None
    try:
        return os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o666, dir_fd=directory)
    except OSError:
        # Any fault other than a lack of support shows again when the named file is opened.
        return None


def _move_unless_taken(directory: int, temporary: str, name: str) -> None:
    """A rename would replace a file that appeared meanwhile, so the name is claimed first."""
    os.close(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=directory))
    try:
        os.replace(temporary, name, src_dir_fd=directory, dst_dir_fd=directory)
    except OSError:
        os.unlink(name, dir_fd=directory)
        raise
