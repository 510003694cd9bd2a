"""Moves NumPy arrays in and out of the formats package."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpudiff import formats
from gpudiff.dtypes import from_numpy, to_numpy


def contents(stored: formats.Stored) -> NDArray[Any]:
    """Reads a description as the core does: from the descriptor alone."""
    data = os.pread(stored.fd, stored.nbytes, stored.offset)
    assert len(data) == stored.nbytes
    if stored.shape is None:
        return np.frombuffer(data, to_numpy(stored.dtype))
    return np.ndarray(stored.shape, to_numpy(stored.dtype), data, strides=stored.strides)


def load(path: Path, key: str | None = None, **options: Any) -> NDArray[Any]:
    with formats.open_array(str(path), key, **options) as stored:
        return contents(stored)


def item(array: NDArray[Any], name: str = "a", per_chunk: int = 5) -> formats.Item:
    def chunks() -> Iterator[memoryview]:
        data, step = array.tobytes(), per_chunk * array.itemsize
        for start in range(0, len(data), step):
            chunk = bytearray(data[start : start + step])
            yield memoryview(chunk)
            # A writer that keeps a chunk past its time gets garbage.
            chunk[:] = b"\xaa" * len(chunk)

    return formats.Item(name, from_numpy(array.dtype), array.shape, chunks())


def save(path: Path, *, force: bool = False, **arrays: NDArray[Any]) -> Path:
    formats.write(str(path), [item(array, name) for name, array in arrays.items()], force=force)
    return path


def assert_same(actual: NDArray[Any], expected: NDArray[Any]) -> None:
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()
