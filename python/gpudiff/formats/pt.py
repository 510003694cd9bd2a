"""PyTorch's .pt, read only through its weights_only loader."""

import os
import re
import warnings
from collections.abc import Mapping
from typing import Any, BinaryIO

from gpudiff.dtypes import NAMES
from gpudiff.formats.archive import member_names
from gpudiff.formats.cache import cached
from gpudiff.formats.limits import MAX_NESTING, MAX_REPEATED, checked_size
from gpudiff.formats.messages import choose_key, damaged, refuse_key
from gpudiff.formats.source import scratch
from gpudiff.formats.stored import Stored, keep
from gpudiff.formats.table import by_content
from gpudiff_common.dtypes import FOUR_BITS, split_bytes
from gpudiff_common.errors import Error


def keys(file: BinaryIO) -> list[str]:
    return [name for name, _ in _load(file) if name]


def read(file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
    tensors = _load(file)
    names = [name for name, _ in tensors]
    if names == [""]:
        refuse_key(key)
    tensor = dict(tensors)[choose_key(names, key)]
    name = str(tensor.dtype).removeprefix("torch.")
    packed = name == "float4_e2m1fn_x2"
    if not packed and (name not in NAMES or name in FOUR_BITS):
        fix = "dequantize()" if tensor.is_quantized else "float()"
        raise Error(f"dtype {tensor.dtype} is not supported; save tensor.{fix}")
    if tensor.is_meta or tensor.is_nested:
        raise Error("a meta or nested tensor has no dense data; save an ordinary tensor")
    shape = tuple(tensor.shape)
    nbytes = checked_size(shape, tensor.element_size())
    if packed:
        return _read_pairs(tensor, nbytes)
    with scratch(nbytes) as copy:
        if nbytes:
            copy.write(_dense_bytes(tensor))
        return Stored(keep(copy), 0, name, shape, nbytes)


def _read_pairs(tensor: Any, nbytes: int) -> Stored:
    """The pairs lie along the contiguous axis, so the strides must stay."""
    import torch

    shape, strides = split_bytes(tensor.shape, tensor.stride())
    storage = torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage())
    with scratch(storage.numel()) as copy:
        copy.write(storage.numpy().data)
        return Stored(
            keep(copy), tensor.storage_offset(), "float4_e2m1fn", shape, nbytes, strides, packed=True
        )


def _dense_bytes(tensor: Any) -> memoryview:
    import torch

    try:
        # A copy into fresh memory settles strides, and lazy conjugation and negation, in one step.
        dense = torch.empty(tensor.numel(), dtype=tensor.dtype)
        dense.view(tensor.shape).copy_(tensor.detach().to_dense())
        return memoryview(dense.view(torch.uint8).numpy())
    except RuntimeError as error:
        raise Error(f"PyTorch cannot make the tensor dense ({error}); save it as .npy") from error


@cached
def _load(file: BinaryIO) -> list[tuple[str, Any]]:
    # Old versions of torch.load hand TorchScript to a loader that ignores weights_only.
    zipped = os.pread(file.fileno(), 2, 0) == b"PK"
    if zipped and any(name.endswith("/constants.pkl") for name in member_names(file, ".pt")):
        raise Error("it is a TorchScript program; save its state_dict() with torch.save")
    try:
        import torch
    except ImportError as error:
        raise Error(
            f"reading .pt needs PyTorch in gpudiff's environment ({error}); "
            "install it there, or save the tensors as .safetensors or .npy"
        ) from error
    file.seek(0)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            content = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:
        # The loader raises many types, and its text advises turning weights_only off.
        if found := re.search(r"(?:GLOBAL|Unsupported class) (\S+)", str(error)):
            raise Error(
                f"it holds a Python object ({found[1]}), and those are never unpickled; "
                "save only tensors, such as a state_dict()"
            ) from error
        # PyTorch says this of any bytes that are no archive.
        if "not in the zipfile format" in str(error) and by_content(file):
            raise Error(
                f"it is in the format from before PyTorch 1.6, which PyTorch {torch.__version__} cannot load "
                "safely; if you trust the file, load it yourself and save it again with torch.save"
            ) from error
        raise damaged(".pt", "PyTorch's weights_only loader cannot read it") from error
    return _tensors(content)


def _tensors(content: object) -> list[tuple[str, Any]]:
    """The tensors in nested dicts and lists, under keys such as `model.layers.0`."""
    import torch

    found: list[tuple[str, Any]] = []
    seen: set[int] = set()
    without_tensors: set[int] = set()
    repeated = 0

    # A container may stand under several keys, and may hold one of those above it.
    def visit(node: object, path: tuple[str, ...], above: tuple[int, ...]) -> None:
        nonlocal repeated
        if isinstance(node, torch.Tensor):
            found.append((".".join(path), node))
        elif (
            isinstance(node, Mapping | list | tuple)
            and id(node) not in above
            and id(node) not in without_tensors
        ):
            if len(path) >= MAX_NESTING:
                raise Error(f"its containers nest deeper than the limit of {MAX_NESTING}; save a flat dict")
            repeated += len(node) if id(node) in seen else 0
            if repeated > MAX_REPEATED:
                raise Error(f"its containers repeat over {MAX_REPEATED:,} entries; save a flat dict")
            seen.add(id(node))
            count = len(found)
            for name, child in node.items() if isinstance(node, Mapping) else enumerate(node):
                visit(child, (*path, str(name)), (*above, id(node)))
            if len(found) == count:
                without_tensors.add(id(node))

    visit(content, (), ())
    return found
