"""MATLAB's .mat: up to version 7 through SciPy, and version 7.3, which is HDF5, through h5py."""

import os
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from gpudiff.dtypes import from_numpy, to_numpy
from gpudiff.formats import hdf5
from gpudiff.formats.copying import copy_pieces, pieces_of
from gpudiff.formats.libraries import library
from gpudiff.formats.limits import column_major_strides
from gpudiff.formats.messages import choose_key, quote
from gpudiff.formats.stored import Stored
from gpudiff_common.errors import Error

_KIND = "MATLAB"
_NUMERIC = {"double": "float64", "single": "float32", "logical": "bool"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def keys(file: BinaryIO) -> list[str]:
    if _is_hdf5(file):
        with hdf5.open_root(file, _KIND) as root:
            return list(_hdf5_arrays(root))
    with library("scipy.io", _KIND) as io:
        names: list[str] = []
        for name, _, kind in io.whosmat(file):
            if kind == "struct":
                names += _load(io, file, name)
            elif kind != "char":
                names.append(name)
        return names


def read(file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
    key = choose_key(keys(file), key)
    stored = _read_hdf5(file, key) if _is_hdf5(file) else _read_classic(file, key)
    # Both give the transpose, whose rows are MATLAB's columns.
    assert stored.shape is not None
    stored.shape = stored.shape[::-1]
    stored.strides = column_major_strides(stored.shape, to_numpy(stored.dtype).itemsize)
    return stored


def _is_hdf5(file: BinaryIO) -> bool:
    start = os.pread(file.fileno(), 20, 0)
    if start.startswith(b"# Created by Octave"):
        raise Error("it is in Octave's text format; save it with: save -v7")
    return start.startswith(b"MATLAB 7.3")


def _not_numeric(key: str) -> Error:
    return Error(f"{quote(key)} is not a full numeric array; save full(x), cell2mat(x) or one of its fields")


def _read_classic(file: BinaryIO, key: str) -> Stored:
    with library("scipy.io", _KIND) as io:
        variable = key.partition(".")[0]
        array = _load(io, file, variable)[key]
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biufc":
            raise _not_numeric(key)
        if array.dtype.kind in "iu":
            # MATLAB stores whole doubles as small integers. SciPy restores them only with an option that
            # also drops imaginary parts, so it is not given at first.
            array = _load(io, file, variable, mat_dtype=True)[key]
        return copy_pieces(pieces_of(array.T), from_numpy(array.dtype), array.T.shape)


def _load(io: Any, file: BinaryIO, variable: str, **options: bool) -> dict[str, Any]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return dict(_fields(variable, io.loadmat(file, variable_names=[variable], **options)[variable]))


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item())
    elif value.dtype.kind != "U":
        yield name, value


def _matlab_class(node: Any) -> str:
    return str(np.asarray(node.attrs.get("MATLAB_class", b"")).astype(str))


def _hdf5_arrays(root: Any) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for path, dataset in hdf5.datasets(root):
        if "MATLAB_sparse" in dataset.parent.attrs:
            arrays[".".join(path[:-1])] = None
        elif not path[0].startswith("#") and _matlab_class(dataset) != "char":
            arrays[".".join(path)] = dataset
    return arrays


def _read_hdf5(file: BinaryIO, key: str) -> Stored:
    with hdf5.open_root(file, _KIND) as root:
        dataset = _hdf5_arrays(root)[key]
        dtype = None if dataset is None else _NUMERIC.get(_matlab_class(dataset))
        if dtype is None:
            raise _not_numeric(key)
        if dataset.attrs.get("MATLAB_empty"):
            # Such a dataset holds the extents.
            return copy_pieces([], dtype, tuple(map(int, dataset[()]))[::-1])
        if dataset.dtype.names:
            dtype = "complex64" if dtype == "float32" else "complex128"
            return copy_pieces((_complex(piece, dtype) for piece in pieces_of(dataset)), dtype, dataset.shape)
        stored = hdf5.describe(file, root, dataset)
        if dtype == "bool" and stored.dtype == "uint8":
            stored.dtype = dtype
        return stored


def _complex(parts: Any, dtype: str) -> Any:
    """Multiplying by 1j would turn an infinite part into NaN."""
    numbers = np.empty(parts.shape, dtype)
    numbers.real, numbers.imag = parts["real"], parts["imag"]
    return numbers
