"""Reads one array of a text file into a scratch file."""

import math
from itertools import islice
from typing import BinaryIO

from gpudiff.dtypes import to_numpy
from gpudiff.formats.limits import checked_size
from gpudiff.formats.messages import choose_key, refuse_key
from gpudiff.formats.source import scratch
from gpudiff.formats.stored import Stored, keep
from gpudiff.formats.text.dialect import Dialect, sniff
from gpudiff.formats.text.lines import read_lines, read_markers
from gpudiff.formats.text.marker import Marker
from gpudiff.formats.text.numbers import Converter, is_integer, natural_dtype
from gpudiff.formats.text.table import Table
from gpudiff_common.errors import Error

MAX_ARRAYS = 10_000


def needs_dtype(file: BinaryIO, key: str | None) -> bool:
    return True


def keys(file: BinaryIO) -> list[str]:
    return [marker.name for marker in _markers(file) if marker.name]


def read(file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
    marker = _choose_marker(file, key)
    name = marker.name if marker else None
    dialect = sniff(read_lines(file, name), integers=dtype is not None and is_integer(dtype))
    dtype = dtype or _natural_dtype(file, name, dialect)

    table, converter = Table(read_lines(file, name), dialect), Converter(dtype)
    with scratch() as copy:
        for batch in table.batches():
            copy.write(converter.convert(batch).tobytes())
        shape = _shape(table, marker)
        warnings = table.warnings + converter.finish(dialect.separator)
        if dialect.doubt and not marker:
            warnings.append(dialect.doubt)
        nbytes = checked_size(shape, to_numpy(dtype).itemsize)
        precision = converter.meter.result(to_numpy(dtype))
        return Stored(keep(copy), 0, dtype, shape, nbytes, warnings=warnings, precision=precision)


def _markers(file: BinaryIO) -> list[Marker]:
    markers = list(islice(read_markers(file), MAX_ARRAYS + 1))
    if len(markers) > MAX_ARRAYS:
        raise Error(f"a text file may hold up to {MAX_ARRAYS:,} arrays; use .npz or .safetensors")
    return markers


def _choose_marker(file: BinaryIO, key: str | None) -> Marker | None:
    markers = _markers(file)
    names = [marker.name for marker in markers if marker.name]
    if names:
        return markers[names.index(choose_key(names, key))]
    refuse_key(key)
    return markers[0] if markers else None


def _natural_dtype(file: BinaryIO, name: str | None, dialect: Dialect) -> str:
    found = map(natural_dtype, Table(read_lines(file, name), dialect).batches())
    return next((dtype for dtype in found if dtype != "int64"), "int64")


def _shape(table: Table, marker: Marker | None) -> tuple[int, ...]:
    count = table.rows * table.width
    if marker:
        checked_size(marker.shape, 1)
        if count != math.prod(marker.shape):
            raise Error(
                f"its '# gpudiff' line promises the shape {marker.shape}, but {count:,} values follow; "
                "write the file again, or remove that line"
            )
        return marker.shape
    if not count:
        raise table.no_numbers()
    return (count,) if 1 in (table.rows, table.width) else (table.rows, table.width)
