"""The header of a .npy stream, and how it names the dtypes that NumPy lacks."""

import io
import warnings
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy_format

from gpudiff.dtypes import ML_NAMES, from_numpy, to_numpy
from gpudiff.formats.limits import MAX_NPY_HEADER, column_major_strides
from gpudiff.formats.messages import cut_short, damaged
from gpudiff_common.errors import Error

# The width of the length field and the encoding of the text, by version.
_VERSIONS = {(1, 0): (2, "latin1"), (2, 0): (4, "latin1"), (3, 0): (4, "utf8")}


class Header(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]
    # Bytes before the data.
    size: int

    @property
    def untyped(self) -> bool:
        """Whether this is what numpy.save makes of bfloat16 and float8_e4m3fn: a size without a meaning."""
        return self.dtype.str in ("|V1", "|V2") and self.dtype.names is None and not self.dtype.shape

    def dtype_name(self, hint: str | None) -> str:
        if self.untyped:
            fitting = [name for name in ML_NAMES if to_numpy(name).itemsize == self.dtype.itemsize]
            if hint in fitting:
                return hint
            raise Error(
                f"the array has untyped {self.dtype.itemsize}-byte elements, as numpy.save writes "
                f"{fitting[0]}; if that is what they are, add --ref-dtype {fitting[0]} (--dtype for ACTUAL)"
            )
        names = self.dtype.names
        if names and names[0] in ML_NAMES and self.dtype == _file_dtype(names[0]):
            return names[0]
        return from_numpy(self.dtype)

    def strides(self) -> tuple[int, ...] | None:
        if not self.fortran_order or len(self.shape) < 2:
            return None
        return column_major_strides(self.shape, self.dtype.itemsize)


def _file_dtype(name: str) -> np.dtype[Any]:
    """A record whose one field is named after the dtype keeps that name in a file that any NumPy opens."""
    dtype = to_numpy(name)
    return np.dtype([(name, f"V{dtype.itemsize}")]) if name in ML_NAMES else dtype


def encode(dtype: str, shape: tuple[int, ...]) -> bytes:
    stored = _file_dtype(dtype)
    fields = {"descr": stored.descr if stored.names else stored.str, "fortran_order": False, "shape": shape}
    buffer = io.BytesIO()
    npy_format.write_array_header_1_0(buffer, fields)
    return buffer.getvalue()


def read(stream: IO[bytes]) -> Header:
    try:
        version = npy_format.read_magic(stream)
    except ValueError:
        raise damaged(".npy", "it does not start with NumPy's magic bytes") from None
    if version not in _VERSIONS:
        raise Error(f".npy version {version[0]}.{version[1]} is unknown; save the array as version 1, 2 or 3")
    width, encoding = _VERSIONS[version]
    # NumPy reads a header of any claimed length before it applies its own limit.
    length = int.from_bytes(_read_exactly(stream, width), "little")
    if length > MAX_NPY_HEADER:
        raise damaged(".npy", f"its header claims {length:,} bytes and the limit is {MAX_NPY_HEADER:,}")
    shape, fortran_order, dtype = _parse(_read_exactly(stream, length), encoding)
    return Header(shape, fortran_order, dtype, npy_format.MAGIC_LEN + width + length)


def _read_exactly(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise cut_short(size, len(data))
    return data


def _parse(raw: bytes, encoding: str) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        # NumPy has no public reader for version 3, which differs from 2 only in its encoding.
        text = raw.decode(encoding).encode("ascii", "backslashreplace")
        # numpy.save gives float8_e5m2, and nothing else, this code, which numpy.load rejects.
        text = text.replace(b"'descr': '<f1'", b"'descr': [('float8_e5m2', '|V1')]")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            stream = io.BytesIO(len(text).to_bytes(4, "little") + text)
            return npy_format.read_array_header_2_0(stream, max_header_size=len(text))
    except Exception as error:
        # Python's tokenizer and parser run underneath, and raise many types.
        raise damaged(".npy", error) from error
