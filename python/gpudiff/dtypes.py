"""The canonical dtype names and their NumPy counterparts."""

from typing import Any

import numpy as np

from gpudiff_common.errors import Error

NUMPY_NAMES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128"),
)
ML_NAMES = ("bfloat16", "float8_e4m3fn", "float8_e5m2")
NAMES = NUMPY_NAMES + ML_NAMES


def to_numpy(name: str) -> np.dtype[Any]:
    """The NumPy dtype for a canonical name."""
    if name in NUMPY_NAMES:
        return np.dtype(name)
    if name in ML_NAMES:
        # Imported late, so that the common dtypes do not pay for it.
        import ml_dtypes

        dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
        return dtype
    raise Error(f"unknown dtype {name!r}; use one of {', '.join(NAMES)}")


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
