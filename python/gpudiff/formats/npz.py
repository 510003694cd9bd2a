"""NumPy's .npz: a ZIP archive of .npy members."""

import os
import struct
import zipfile
from collections.abc import Sequence
from typing import BinaryIO

from gpudiff.formats import npy, npy_header
from gpudiff.formats.archive import open_archive
from gpudiff.formats.atomic import reserve
from gpudiff.formats.item import Item
from gpudiff.formats.messages import choose_key, cut_short, quote
from gpudiff.formats.source import size_of
from gpudiff.formats.stored import Stored
from gpudiff_common.errors import Error

# The fixed part of a member's local header, which ends with the lengths of its name and extra field.
_LOCAL_HEADER = struct.Struct("<26xHH")
_ENCRYPTED = 0x41


def keys(file: BinaryIO) -> list[str]:
    with open_archive(file, ".npz") as archive:
        return _keys(archive)


def needs_dtype(file: BinaryIO, key: str | None) -> bool:
    with open_archive(file, ".npz") as archive:
        if key is None and len(_keys(archive)) != 1:
            return False
        with archive.open(_member(archive, key)) as stream:
            return npy_header.read(stream).untyped


def read(file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
    with open_archive(file, ".npz") as archive:
        member = _member(archive, key)
        with archive.open(member) as stream:
            place = (file, _data_offset(file, member)) if member.compress_type == zipfile.ZIP_STORED else None
            return npy.read_stream(stream, member.file_size, dtype, place)


def _keys(archive: zipfile.ZipFile) -> list[str]:
    return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def _member(archive: zipfile.ZipFile, key: str | None) -> zipfile.ZipInfo:
    member = archive.getinfo(choose_key(_keys(archive), key) + ".npy")
    if member.flag_bits & _ENCRYPTED:
        raise Error("the archive is encrypted; unpack it first")
    # zipfile cannot bound the memory that the other methods take, and NumPy never writes them.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Error("the archive is compressed by a method other than deflate; unpack it first")
    return member


def _data_offset(file: BinaryIO, member: zipfile.ZipInfo) -> int:
    """zipfile does not tell where a member's bytes lie."""
    header = os.pread(file.fileno(), _LOCAL_HEADER.size, member.header_offset)
    lengths: tuple[int, ...] = _LOCAL_HEADER.unpack(header)
    offset = member.header_offset + _LOCAL_HEADER.size + sum(lengths)
    present = min(member.compress_size, size_of(file) - offset)
    if present < member.file_size:
        raise cut_short(member.file_size, present)
    return offset


def write(file: BinaryIO, items: Sequence[Item]) -> None:
    for item in items:
        # Such a name would lead out of the folder that someone unzips the file in.
        if item.name.startswith("/") or "\\" in item.name or ".." in item.name.split("/"):
            raise Error(
                f"{quote(item.name)} cannot name a member of an archive; give another as NAME=OPERAND"
            )
    reserve(file, sum(item.nbytes for item in items))
    with zipfile.ZipFile(file, "w") as archive:
        for item in items:
            with archive.open(item.name + ".npy", "w", force_zip64=True) as member:
                npy.write_stream(member, item)
