"""The canonical dtype names and their NumPy counterparts."""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudiff_common.dtypes import DTYPES
from gpudiff_common.errors import Error

NAMES = tuple(DTYPES)
NUMPY_NAMES = tuple(name for name in NAMES if DTYPES[name].module == "numpy")
ML_NAMES = tuple(name for name in NAMES if DTYPES[name].module == "ml_dtypes")


def to_numpy(name: str) -> np.dtype[Any]:
    """The NumPy dtype for a canonical name."""
    if name not in DTYPES:
        raise Error(f"unknown dtype {name!r}; use one of {', '.join(NAMES)}")
    # The module teaches NumPy the name. It is imported late, so that the common dtypes do not pay for it.
    import_module(DTYPES[name].module)
    return np.dtype(name)


def pack_halves(halves: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Two to a byte along the last axis, whose extent is even, the low half first."""
    return (halves[..., ::2] & 15 | halves[..., 1::2] << 4).astype(np.uint8, copy=False)


def from_numpy(dtype: np.dtype[Any]) -> str:
    """The canonical name of a NumPy dtype, whatever its byte order."""
    if dtype.names is not None:
        fields = ", ".join(map(repr, dtype.names))
        raise Error(f"the array has a record dtype with the fields {fields}; use one field, as array[NAME]")
    if dtype.hasobject:
        raise Error("an object array holds Python objects, which are never unpickled; convert it to numbers")
    if dtype.name not in NAMES:
        raise Error(f"dtype {dtype} is not supported; convert the array to one of {', '.join(NAMES)}")
    return dtype.name
