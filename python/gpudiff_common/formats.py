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
    # Whether the suffix alone makes a word a file. Otherwise `grid.nc` may also be a member of a struct.
    reserved: bool = False


RAW = Format((".bin", ".raw"), "raw.read", "raw.write", dtype_probe="raw.needs_dtype")
TEXTS = tuple(
    Format(
        (f".{kind}",),
        reader="text.reader.read",
        writer=f"text.writer.write_{kind}",
        lister="text.reader.keys",
        dtype_probe="text.reader.needs_dtype",
        reserved=True,
    )
    for kind in ("csv", "tsv", "txt")
)
FORMATS = (
    Format(
        (".npy",), "npy.read", "npy.write", dtype_probe="npy.needs_dtype", magic=rb"\x93NUMPY", reserved=True
    ),
    # Before .npz, which takes every other ZIP archive. PyTorch's older format starts with a pickled number.
    Format(
        (".pt", ".pth"),
        "pt.read",
        lister="pt.keys",
        magic=rb"PK\x03\x04.{26}[^/\0]*/data\.pkl|\x80.(\x95.{8})?\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8",
        reserved=True,
    ),
    Format(
        (".npz",),
        "npz.read",
        "npz.write",
        "npz.keys",
        "npz.needs_dtype",
        rb"PK\x03\x04|PK\x05\x06",
        reserved=True,
    ),
    Format(
        (".safetensors",),
        "safetensors.read",
        "safetensors.write",
        "safetensors.keys",
        magic=rb'.{4}\0{4}\{\s*(\}\s*\Z|"[^\0-\x1f]*"\s*:)',
        reserved=True,
    ),
    # Before HDF5, which version 7.3 is too.
    Format((".mat",), "matlab.read", lister="matlab.keys", magic=rb"MATLAB [57]\.[03] MAT-file"),
    Format(
        (".h5", ".hdf5", ".nc", ".nc4"),
        "hdf5.read",
        lister="hdf5.keys",
        magic=rb"(|.{512}|.{1024}|.{2048})\x89HDF\r\n\x1a\n",
    ),
    Format((".gguf",), "gguf.read", lister="gguf.keys", magic=rb"GGUF([\x01-\x09]\0{3}|\0{3}[\x01-\x09])"),
    # Protocol buffers have no magic. A model starts with its version, then its producer or its graph.
    Format(
        (".onnx",),
        "onnx.read_model",
        lister="onnx.keys",
        magic=rb"\x08[\x03-\x14](\x12[\x03-\x40][A-Za-z][\w.-]{2}|:[\x80-\xff]{0,4}[\x01-\x7f][\n\x12])",
    ),
    # A tensor starts with its extents and its type, then its name or its data.
    Format(
        (".pb",),
        "onnx.read_tensor",
        magic=rb"(\x08[\x80-\xff]{0,4}[\x01-\x7f]){1,8}\x10[\x01-\x18](B[\x01-\x7f][!-~]|J[\x80-\xff])",
    ),
    *TEXTS,
    Format((".png",), writer="png.write"),
    RAW,
)
READ_SUFFIXES = tuple(suffix for row in FORMATS if row.reader for suffix in row.suffixes)
WRITE_SUFFIXES = tuple(suffix for row in FORMATS if row.writer for suffix in row.suffixes)
RESERVED_SUFFIXES = tuple(suffix for row in FORMATS if row.reserved for suffix in row.suffixes)
# Those of the formats that keep several arrays, each with its dtype.
ARCHIVE_SUFFIXES = tuple(
    suffix for row in FORMATS if row.writer and row.lister and row not in TEXTS for suffix in row.suffixes
)
