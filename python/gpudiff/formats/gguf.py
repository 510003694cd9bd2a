"""llama.cpp's .gguf, through the gguf package. Quantised tensors are read as the float32 they stand for."""

import math
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from gpudiff.formats.cache import cached
from gpudiff.formats.copying import copy_pieces
from gpudiff.formats.libraries import library
from gpudiff.formats.limits import PIECE_BYTES
from gpudiff.formats.messages import choose_key, cut_short, damaged, quote
from gpudiff.formats.source import path_of, size_of
from gpudiff.formats.stored import Stored, keep
from gpudiff_common.dtypes import DTYPES
from gpudiff_common.errors import Error

_KIND = "GGUF"
# ggml and safetensors have the same names for plain types.
_PLAIN = {row.safetensors: name for name, row in DTYPES.items()}


def keys(file: BinaryIO) -> list[str]:
    return list(_tensors(file))


def read(file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
    tensors = _tensors(file)
    tensor = tensors[choose_key(list(tensors), key)]
    # ggml lists the fastest axis first.
    shape = tuple(map(int, reversed(tensor.shape)))
    offset, nbytes = int(tensor.data_offset), int(tensor.n_bytes)
    if offset + nbytes > size_of(file):
        raise cut_short(nbytes, size_of(file) - offset)
    if tensor.tensor_type.name in _PLAIN:
        return Stored(keep(file), offset, _PLAIN[tensor.tensor_type.name], shape, nbytes)
    with library("gguf", _KIND) as gguf:
        return copy_pieces(_dequantised(gguf, file, tensor), "float32", shape)


@cached
def _tensors(file: BinaryIO) -> dict[str, Any]:
    if os.pread(file.fileno(), 4, 0) != b"GGUF":
        raise damaged(_KIND, "it does not start with GGUF")
    with library("gguf", _KIND) as gguf:
        reader = gguf.GGUFReader(path_of(file))
    if reader.byte_order != "I":
        raise Error("it is big-endian; convert it with gguf-convert-endian")
    return {tensor.name: tensor for tensor in reader.tensors}


def _dequantised(gguf: Any, file: BinaryIO, tensor: Any) -> Iterator[Any]:
    elements, block_bytes = gguf.GGML_QUANT_SIZES[tensor.tensor_type]
    step = math.ceil(PIECE_BYTES / 4 / elements) * block_bytes
    start, end = int(tensor.data_offset), int(tensor.data_offset + tensor.n_bytes)
    for offset in range(start, end, step):
        # Not from the library's mapping of the file, whose pages would stay in memory.
        blocks = np.frombuffer(os.pread(file.fileno(), min(step, end - offset), offset), np.uint8)
        try:
            yield gguf.dequantize(blocks, tensor.tensor_type)
        except NotImplementedError:
            name = tensor.tensor_type.name
            raise Error(f"gguf cannot decode {quote(tensor.name)}, a {name}; save it as F32") from None
