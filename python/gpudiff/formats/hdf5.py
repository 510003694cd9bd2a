"""HDF5, and so NetCDF-4, through h5py."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from gpudiff.dtypes import from_numpy
from gpudiff.formats.copying import copy_pieces, pieces_of
from gpudiff.formats.libraries import library
from gpudiff.formats.limits import MAX_NESTING, checked_size
from gpudiff.formats.messages import choose_key, cut_short, quote
from gpudiff.formats.source import path_of, size_of
from gpudiff.formats.stored import Stored, keep
from gpudiff_common.errors import Error

# A piece cuts through many compressed chunks, and the next piece needs the same ones.
_CHUNK_CACHE_BYTES = 128 << 20
_NETCDF_DIMENSION = b"This is a netCDF dimension but not a netCDF variable"


def keys(file: BinaryIO) -> list[str]:
    with open_root(file, "HDF5") as root:
        return _keys(root)


def read(file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
    with open_root(file, "HDF5") as root:
        dataset: Any = root.get(key) if key else None
        if not _is_dataset(dataset):
            dataset = root[choose_key(_keys(root), key)]
        if not _holds_numbers(dataset) or dataset.dtype.names:
            raise Error(f"{quote(dataset.name)} is not an array of plain numbers; save its numbers alone")
        stored = describe(file, root, dataset)
        if "scale_factor" in dataset.attrs or "add_offset" in dataset.attrs:
            stored.warnings.append("the values are read as stored, without scale_factor and add_offset")
        return stored


@contextmanager
def open_root(file: BinaryIO, kind: str) -> Iterator[Any]:
    # By path, since links and virtual datasets name their files from there. A lock would fail a writer.
    with (
        library("h5py", kind) as h5py,
        h5py.File(path_of(file), "r", locking=False, rdcc_nbytes=_CHUNK_CACHE_BYTES) as root,
    ):
        yield root


def datasets(group: Any, path: tuple[str, ...] = (), above: tuple[Any, ...] = ()) -> Iterator[Any]:
    """Pairs of a path and a dataset, in the file's order. A link back to a group above is not followed."""
    if len(path) >= MAX_NESTING:
        raise Error(f"its groups nest deeper than the limit of {MAX_NESTING}; name an array with :KEY")
    for name, child in group.items():
        if _is_dataset(child):
            yield (*path, name), child
        elif hasattr(child, "items") and child not in (*above, group):
            yield from datasets(child, (*path, name), (*above, group))


def describe(file: BinaryIO, root: Any, dataset: Any) -> Stored:
    dtype, shape = from_numpy(dataset.dtype), dataset.shape
    nbytes = checked_size(shape, dataset.dtype.itemsize)
    offset = dataset.id.get_offset() if dataset.id.get_storage_size() else None
    if offset is None or dataset.file != root or not _is_native(dataset):
        return copy_pieces(pieces_of(dataset), dtype, shape)
    if offset + nbytes > size_of(file):
        raise cut_short(nbytes, size_of(file) - offset)
    return Stored(keep(file), offset, dtype, shape, nbytes)


def _keys(root: Any) -> list[str]:
    return ["/".join(path) for path, dataset in datasets(root) if _holds_numbers(dataset)]


def _is_dataset(node: object) -> bool:
    return hasattr(node, "shape")


def _holds_numbers(dataset: Any) -> bool:
    name = dataset.attrs.get("NAME")
    is_dimension = isinstance(name, bytes) and name.startswith(_NETCDF_DIMENSION)
    return dataset.shape is not None and dataset.dtype.kind not in "OSU" and not is_dimension


def _is_native(dataset: Any) -> bool:
    """HDF5 has numbers of any bit layout, bfloat16 among them, which h5py widens as it reads."""
    from h5py import h5t

    return bool(dataset.dtype.isnative and dataset.id.get_type() == h5t.py_create(dataset.dtype))
