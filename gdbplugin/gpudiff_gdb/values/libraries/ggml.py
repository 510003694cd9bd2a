"""ggml_tensor, which programs hold by pointer."""

from __future__ import annotations

import gdb

from gpudiff_common.errors import Error

from .. import members
from ..layout import View
from ..members import member
from ..registry import container
from ..views import corrupt, view

_DTYPES = {
    "GGML_TYPE_F16": "float16",
    "GGML_TYPE_BF16": "bfloat16",
    "GGML_TYPE_F32": "float32",
    "GGML_TYPE_F64": "float64",
    "GGML_TYPE_I8": "int8",
    "GGML_TYPE_I16": "int16",
    "GGML_TYPE_I32": "int32",
    "GGML_TYPE_I64": "int64",
}


@container("ggml_tensor *")
def tensor_pointer(value: gdb.Value) -> View:
    if not int(value):
        raise Error("it is a null ggml_tensor pointer. Stop after the tensor is created")
    return tensor(value.dereference())


@container("ggml_tensor")
def tensor(value: gdb.Value) -> View:
    # By name, because the numbers differ between versions.
    kind = members.enumerator(member(value, "type"))
    if kind is None:
        raise corrupt("its type is no ggml_type")
    if kind not in _DTYPES:
        raise Error(
            f"{kind} is quantised in blocks. Compare the result of ggml_cast(ctx, tensor, GGML_TYPE_F32), "
            "or its bytes: TENSOR->data@N --dtype uint8"
        )
    if int(member(value, "extra")):
        raise Error(
            "its backend keeps the data in a form of its own, such as split among GPUs or repacked. "
            "Compare a copy made by ggml_backend_tensor_get"
        )
    extents = member(value, "ne")
    shape = members.integers(extents, members.length(extents.type))
    # ggml lists the fastest axis first, and fills the unused ones with 1.
    while len(shape) > 1 and shape[-1] == 1:
        shape.pop()
    strides = members.integers(member(value, "nb"), len(shape))
    return view(member(value, "data"), shape[::-1], byte_strides=strides[::-1], dtype=_DTYPES[kind])
