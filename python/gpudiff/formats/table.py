"""The table of formats, and the choice of a row by suffix or by content."""

import os
import re
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, BinaryIO, NamedTuple

from gpudiff.formats.item import Item
from gpudiff.formats.stored import Stored
from gpudiff_common.errors import Error


class Format(NamedTuple):
    """Functions are named as `module.function` in this package, and imported on first use."""

    suffixes: tuple[str, ...]
    reader: str | None = None
    writer: str | None = None
    # Only for a format that holds several arrays.
    lister: str | None = None
    # Only for a format whose files may lack a dtype.
    dtype_probe: str | None = None
    # A regular expression for the first bytes.
    magic: bytes | None = None

    def read(self, file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
        assert self.reader
        stored: Stored = _function(self.reader)(file, key, dtype)
        return stored

    def write(self, file: BinaryIO, items: Sequence[Item]) -> None:
        assert self.writer
        _function(self.writer)(file, items)

    def keys(self, file: BinaryIO) -> list[str]:
        return list(_function(self.lister)(file)) if self.lister else []

    def needs_dtype(self, file: BinaryIO, key: str | None) -> bool:
        return bool(self.dtype_probe and _function(self.dtype_probe)(file, key))


RAW = Format((".bin", ".raw"), "raw.read", "raw.write", dtype_probe="raw.needs_dtype")
TEXTS = tuple(
    Format(
        (f".{kind}",),
        reader="text.reader.read",
        writer=f"text.writer.write_{kind}",
        lister="text.reader.keys",
        dtype_probe="text.reader.needs_dtype",
    )
    for kind in ("csv", "tsv", "txt")
)
FORMATS = (
    Format((".npy",), "npy.read", "npy.write", dtype_probe="npy.needs_dtype", magic=rb"\x93NUMPY"),
    # Before .npz, which takes every other ZIP archive. PyTorch's older format starts with a pickled number.
    Format(
        (".pt", ".pth"),
        "pt.read",
        lister="pt.keys",
        magic=rb"PK\x03\x04.{26}[^/\0]*/data\.pkl|\x80.(\x95.{8})?\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8",
    ),
    Format((".npz",), "npz.read", "npz.write", "npz.keys", "npz.needs_dtype", rb"PK\x03\x04|PK\x05\x06"),
    Format(
        (".safetensors",),
        "safetensors.read",
        "safetensors.write",
        "safetensors.keys",
        magic=rb'.{4}\0{4}\{\s*(\}\s*\Z|"[^\0-\x1f]*"\s*:)',
    ),
    *TEXTS,
    Format((".png",), writer="png.write"),
    RAW,
)
READ_SUFFIXES = tuple(suffix for row in FORMATS if row.reader for suffix in row.suffixes)
WRITE_SUFFIXES = tuple(suffix for row in FORMATS if row.writer for suffix in row.suffixes)
_MAGIC_BYTES = 4096


def _function(name: str) -> Callable[..., Any]:
    module, function = name.rsplit(".", 1)
    found: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), function)
    return found


def by_suffix(path: str) -> Format | None:
    return next((row for row in FORMATS if path.lower().endswith(row.suffixes)), None)


def by_content(file: BinaryIO) -> Format | None:
    head = os.pread(file.fileno(), _MAGIC_BYTES, 0)
    if head.startswith(b"version https://git-lfs"):
        raise Error("it is a Git LFS pointer, not the data; run: git lfs pull")
    return next((row for row in FORMATS if row.magic and re.match(row.magic, head, re.DOTALL)), None)
