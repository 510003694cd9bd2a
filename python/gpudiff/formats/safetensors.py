"""The .safetensors format: a JSON header, then the tensors back to back.

The library validates a file. It neither tells offsets nor writes in pieces, so those are done here.
"""

import json
from collections.abc import Sequence
from typing import Any, BinaryIO

from gpudiff.dtypes import to_numpy
from gpudiff.formats.atomic import reserve
from gpudiff.formats.item import Item
from gpudiff.formats.limits import MAX_INDEX, checked_size
from gpudiff.formats.messages import choose_key, cut_short, damaged, quote
from gpudiff.formats.source import size_of
from gpudiff.formats.stored import Stored, keep
from gpudiff_common.dtypes import DTYPES, FOUR_BITS
from gpudiff_common.errors import Error

_CODES = {name: row.safetensors for name, row in DTYPES.items() if row.safetensors}
_DTYPES = {code: name for name, code in _CODES.items()}
_METADATA = "__metadata__"
# The format has no complex128. It is stored as F64 pairs, and marked by this prefix in the metadata.
_MARK = "gpudiff.dtype."
_LENGTH_BYTES = 8


def keys(file: BinaryIO) -> list[str]:
    return [name for name in _header(file)[0] if name != _METADATA]


def read(file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
    header, start = _header(file)
    metadata = header.pop(_METADATA, None) or {}
    key = choose_key(list(header), key)
    entry = header[key]
    name, shape = _DTYPES.get(entry["dtype"]), tuple(entry["shape"])
    if name is None:
        raise Error(f"{quote(key)} has the unsupported dtype {entry['dtype']}; save it as F32")
    if metadata.get(_MARK + key) == "complex128" and name == "float64" and shape[-1:] == (2,):
        name, shape = "complex128", shape[:-1]
    nbytes = checked_size(shape, to_numpy(name).itemsize)
    packed = name in FOUR_BITS
    offset = start + entry["data_offsets"][0]
    return Stored(keep(file), offset, name, shape, nbytes // 2 if packed else nbytes, packed=packed)


def _header(file: BinaryIO) -> tuple[dict[str, Any], int]:
    """The validated header, and the offset of the data."""
    from safetensors import SafetensorError, safe_open

    size = size_of(file)
    length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
    start = _LENGTH_BYTES + length
    if length > MAX_INDEX:
        raise damaged(".safetensors", f"its header claims {length:,} bytes and the limit is {MAX_INDEX:,}")
    if start > size:
        raise cut_short(length or _LENGTH_BYTES, size - _LENGTH_BYTES)
    try:
        header: dict[str, Any] = json.loads(file.read(length))
        ends = [entry["data_offsets"][1] for name, entry in header.items() if name != _METADATA]
        end = max(ends, default=0)
        if start + end > size:
            raise cut_short(end, size - start)
        # By descriptor, so that the file checked is the one that is open.
        with safe_open(f"/proc/self/fd/{file.fileno()}", "numpy"):
            return header, start
    except SafetensorError as error:
        raise damaged(".safetensors", error) from error
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise damaged(".safetensors", "its header is not a JSON table of tensors") from error


def write(file: BinaryIO, items: Sequence[Item]) -> None:
    header: dict[str, Any] = {}
    end = 0
    # Widest first keeps every tensor aligned, since the format allows no padding between them.
    for item in sorted(items, key=lambda item: -to_numpy(item.dtype).itemsize):
        if item.name == _METADATA:
            raise Error(f"the format reserves the name {_METADATA}; give another as NAME=OPERAND")
        dtype, shape = item.dtype, item.shape
        if dtype == "complex128":
            header.setdefault(_METADATA, {})[_MARK + item.name] = dtype
            dtype, shape = "float64", (*shape, 2)
        if dtype not in _CODES or (dtype in FOUR_BITS and item.nbytes % 2):
            what = f"odd number of {dtype} elements" if dtype in _CODES else dtype
            raise Error(f"the format holds no {what}; write {quote(item.name)} to an .npz file")
        size = item.packed().nbytes
        header[item.name] = {"dtype": _CODES[dtype], "shape": shape, "data_offsets": (end, end + size)}
        end += size

    reserve(file, end)
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    file.write(len(text).to_bytes(_LENGTH_BYTES, "little") + text)
    start = file.tell()
    for item in items:
        file.seek(start + header[item.name]["data_offsets"][0])
        for piece in item.packed().pieces():
            file.write(piece)
