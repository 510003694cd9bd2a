"""Opens ZIP archives, which .npz and .pt files both are."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from gpudiff.formats.limits import MAX_INDEX
from gpudiff.formats.messages import damaged
from gpudiff_common.errors import Error


class _BoundedReads(io.FileIO):
    """zipfile takes the whole directory in one read and has no limit of its own for it."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > MAX_INDEX:
            raise Error(f"its list of arrays exceeds the limit of {MAX_INDEX >> 20} MiB; split the file")
        return super().read(size)


@contextmanager
def open_archive(file: BinaryIO, kind: str) -> Iterator[zipfile.ZipFile]:
    try:
        with _BoundedReads(file.fileno(), closefd=False) as bounded, zipfile.ZipFile(bounded) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, NotImplementedError) as error:
        raise damaged(kind, f"cut short or damaged: {error}") from error


def member_names(file: BinaryIO, kind: str) -> list[str]:
    with open_archive(file, kind) as archive:
        return archive.namelist()
