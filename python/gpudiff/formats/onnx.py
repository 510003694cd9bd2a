"""ONNX, through the onnx package: the weights of a model, or the one tensor of a test's .pb file."""

import os
from typing import Any, BinaryIO

from gpudiff.dtypes import from_numpy
from gpudiff.formats.cache import cached
from gpudiff.formats.copying import copy_pieces, pieces_of
from gpudiff.formats.libraries import library
from gpudiff.formats.messages import choose_key, damaged, refuse_key
from gpudiff.formats.source import path_of, size_of
from gpudiff.formats.stored import Stored
from gpudiff_common.errors import Error

_KIND = "ONNX"
_MAX_PROTOBUF_BYTES = 2 << 30


def keys(file: BinaryIO) -> list[str]:
    return list(_weights(file))


def read_model(file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
    weights = _weights(file)
    return _copy(file, weights[choose_key(list(weights), key)])


def read_tensor(file: BinaryIO, key: str | None, dtype: str | None) -> Stored:
    refuse_key(key)
    tensor = _parse(file, "TensorProto")
    if not tensor.data_type:
        raise Error("it is not an ONNX tensor; a TensorFlow graph or another protocol buffer is not read")
    return _copy(file, tensor)


@cached
def _weights(file: BinaryIO) -> dict[str, Any]:
    model = _parse(file, "ModelProto")
    if not model.HasField("graph"):
        raise damaged(_KIND, "it has no graph")
    return {tensor.name: tensor for tensor in model.graph.initializer}


def _parse(file: BinaryIO, message: str) -> Any:
    if size_of(file) > _MAX_PROTOBUF_BYTES:
        raise damaged(_KIND, "it is larger than the format's limit of 2 GiB")
    with library("onnx", _KIND) as onnx:
        return getattr(onnx, message).FromString(file.read())


def _copy(file: BinaryIO, tensor: Any) -> Stored:
    with library("onnx", _KIND) as onnx:
        if onnx.external_data_helper.uses_external_data(tensor):
            # The library loads the data into the tensor, and the model may be kept for its other weights.
            tensor = onnx.TensorProto.FromString(tensor.SerializeToString())
        array = onnx.numpy_helper.to_array(tensor, os.path.dirname(path_of(file)))
    return copy_pieces(pieces_of(array), from_numpy(array.dtype), array.shape)
