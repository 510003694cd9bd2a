"""Array files. Reading describes where the elements lie, for the core to read; writing streams them."""

from collections.abc import Sequence
from typing import BinaryIO

from gpudiff.dtypes import to_numpy
from gpudiff.formats import atomic, table
from gpudiff.formats.decoding import text_sample
from gpudiff.formats.item import Item
from gpudiff.formats.limits import checked_size
from gpudiff.formats.messages import about, printable, quote
from gpudiff.formats.source import open_regular
from gpudiff.formats.stored import Stored
from gpudiff.formats.unread import Unread
from gpudiff_common.dtypes import DTYPES
from gpudiff_common.errors import Error
from gpudiff_common.formats import ARCHIVE_SUFFIXES, RAW, READ_SUFFIXES, TEXTS, WRITE_SUFFIXES, Format

__all__ = [
    "READ_SUFFIXES",
    "WRITE_SUFFIXES",
    "Item",
    "Stored",
    "is_text",
    "keys",
    "needs_dtype",
    "open_array",
    "write",
]

_MAX_NAME = 1024


def open_array(
    path: str, key: str | None = None, *, by_magic: bool = False, dtype: str | None = None
) -> Stored:
    """Opens one array of a file.

    The first bytes give the format. If they are unknown, the suffix does, or `by_magic` makes it raw bytes.
    `dtype` is used only where the file names none.
    """
    with about(path), open_regular(path) as file:
        row, warnings = _format_to_read(path, file, by_magic)
        if row is RAW:
            warnings = _check_not_unread(path, file, dtype) or warnings or _check_not_text(path, file, dtype)
        stored: Stored = table.function(row.reader)(file, key, dtype)
    stored.warnings = [printable(f"{path}: {warning}") for warning in warnings + stored.warnings]
    return stored


def needs_dtype(path: str, by_magic: bool = False, key: str | None = None) -> bool:
    """Whether the array takes its dtype from the other side."""
    with about(path), open_regular(path) as file:
        probe = _format_to_read(path, file, by_magic)[0].dtype_probe
        return bool(probe and table.function(probe)(file, key))


def is_text(path: str, by_magic: bool = False) -> bool:
    """Whether a dtype would convert the file's numbers, rather than say what its bytes mean."""
    return not by_magic and table.by_suffix(path) in TEXTS


def keys(path: str, by_magic: bool = False) -> list[str]:
    """The names of the arrays in a file, unescaped. Empty for a file of one unnamed array."""
    with about(path), open_regular(path) as file:
        lister = _format_to_read(path, file, by_magic)[0].lister
        return list(table.function(lister)(file)) if lister else []


def write(path: str, items: Sequence[Item], *, force: bool) -> None:
    """Writes the items, in order, in the format of the suffix. The file appears whole or not at all."""
    with about(f"cannot write {path}"):
        row = table.by_suffix(path)
        if row is None or row.writer is None:
            raise Error(f"the name must end in one of {', '.join(WRITE_SUFFIXES)}")
        _check_items(row, items)
        with atomic.create(path, force=force) as file:
            table.function(row.writer)(file, items)


def _format_to_read(path: str, file: BinaryIO, by_magic: bool) -> tuple[Format, list[str]]:
    named, found = table.by_suffix(path), table.by_content(file)
    # The first bytes cannot always tell one ZIP archive from another.
    if found and named and found.suffixes == (".npz",) and ".pt" in named.suffixes:
        return named, []
    if found:
        return found, []
    if named is RAW or (by_magic and named is None):
        return RAW, []
    if by_magic:
        return RAW, ["read as raw bytes despite its suffix, because of the file: prefix"]
    unread = table.unread_format(file)
    # A table's first title may be any word.
    if unread and not (named in TEXTS and text_sample(file)):
        raise _refusal(unread)
    if named is None or named.reader is None:
        raise Error(
            "its first bytes are of no known format, and its name ends in none of "
            f"{', '.join(READ_SUFFIXES)}; to read it as raw bytes, put file: before the path"
        )
    return named, []


def _refusal(unread: Unread) -> Error:
    return Error(f"it is {unread.name}, which gpudiff does not read; {unread.advice}")


def _check_not_unread(path: str, file: BinaryIO, dtype: str | None) -> list[str]:
    """A program's buffer of bytes may well hold an image or compressed data. Gives the warnings."""
    unread = table.unread_format(file)
    if unread is None:
        return []
    if table.by_suffix(path) is not RAW or dtype is None or DTYPES[dtype].size > 1:
        raise _refusal(unread)
    return [f"it is {unread.name}, but its bytes were read as raw {dtype}"]


def _check_not_text(path: str, file: BinaryIO, dtype: str | None) -> list[str]:
    """Digits read as floats are tiny numbers, which all match each other. Gives the warnings."""
    sample = text_sample(file)
    if sample is None or dtype is None:
        return []
    suffixes = ", ".join(row.suffixes[0] for row in TEXTS)
    advice = f"to read its numbers, end its name in one of {suffixes} and leave out file:"
    # Bytes are what the user asked for, if the suffix says so or an element is one character.
    if table.by_suffix(path) is None and DTYPES[dtype].size > 1 and any(map(str.isdigit, sample)):
        raise Error(f"it is text, not raw {dtype}; {advice}; to read its bytes, end its name in .bin")
    return [f"it is text, but its characters were read as raw {dtype}; {advice}"]


def _check_items(row: Format, items: Sequence[Item]) -> None:
    if not items:
        raise Error("there is no array to write")
    if len(items) > 1 and row.lister is None:
        archives = " or ".join(ARCHIVE_SUFFIXES)
        raise Error(f"a {row.suffixes[0]} file holds one array, not {len(items)}; use {archives}")
    seen = set()
    for item in items:
        checked_size(item.shape, to_numpy(item.dtype).itemsize)
        if row.lister and not (item.name.isprintable() and 0 < len(item.name) <= _MAX_NAME):
            raise Error(
                f"{quote(item.name)} cannot name an array; "
                f"give 1 to {_MAX_NAME:,} printable characters as NAME=OPERAND"
            )
        if item.name in seen:
            raise Error(f"two arrays are named {quote(item.name)}; name each as NAME=OPERAND")
        seen.add(item.name)
