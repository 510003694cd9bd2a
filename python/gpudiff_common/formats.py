"""The file formats, a row for each. The plugin knows a file operand by these suffixes."""

from __future__ import annotations

from typing import NamedTuple


class Format(NamedTuple):
    """Functions are named as `module.function` in the package gpudiff.formats."""

    suffixes: tuple[str, ...]
    reader: str | None = None
    writer: str | None = None
    # Only for a format that holds several arrays.
    lister: str | None = None
    # Only for a format whose files may lack a dtype.
    dtype_probe: str | None = None
    # A regular expression for the first bytes.
    magic: bytes | None = None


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
# Those that make a word a file with no `file:` before it. Raw bytes must be asked for.
OPERAND_SUFFIXES = tuple(suffix for suffix in READ_SUFFIXES if suffix not in RAW.suffixes)
# Those of the formats that keep several arrays, each with its dtype.
ARCHIVE_SUFFIXES = tuple(
    suffix for row in FORMATS if row.writer and row.lister and row not in TEXTS for suffix in row.suffixes
)
