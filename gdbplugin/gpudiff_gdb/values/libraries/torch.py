"""PyTorch's at::Tensor."""

from __future__ import annotations

from functools import lru_cache

import gdb

from gpudiff_common.dtypes import DTYPES
from gpudiff_common.errors import Error

from .. import members, names
from ..layout import View
from ..members import UnknownLayout, member
from ..registry import container
from ..views import corrupt, view

_DTYPES = {row.torch: row.name for row in DTYPES.values()}

# Dispatch keys under which the storage does not hold the tensor's values.
_REFUSED_KEYS = {
    "MetaBit": "a meta tensor, which has no data. Compare one on a real device",
    "Sparse": "a sparse tensor. Compare the result of to_dense() or values()",
    "SparseCsr": "a sparse tensor. Compare the result of to_dense() or values()",
    "SparseCsrCPU": "a sparse tensor. Compare the result of to_dense() or values()",
    "SparseCsrCUDA": "a sparse tensor. Compare the result of to_dense() or values()",
    "MkldnnCPU": "an MKL-DNN tensor. Compare the result of to_dense()",
    "Quantized": "a quantised tensor. Compare the result of dequantize() or int_repr()",
    "NestedTensor": "a nested tensor. Compare the result of to_padded_tensor()",
    "Conjugate": "a lazily conjugated view. Compare the result of resolve_conj()",
    "Negative": "a lazily negated view. Compare the result of resolve_neg()",
    "ZeroTensor": "a zero tensor without storage. Compare the result of clone()",
    "Functionalize": "a functionalised wrapper. Compare the tensor that it wraps",
    "FuncTorchBatched": "a vmap wrapper. Compare the tensor that it wraps",
    "FuncTorchGradWrapper": "a torch.func wrapper. Compare the tensor that it wraps",
}
_MAX_DIMS = 64
_REBUILD = (
    "Compile one file that includes PyTorch with -g -femit-class-debug-always "
    "(clang: -fstandalone-debug; nvcc: after -Xcompiler)"
)


def _pointee(pointer: gdb.Value) -> gdb.Value:
    value = pointer.dereference()
    if members.is_incomplete(value.type):
        raise Error(f"{members.undefined(value.type)}. {_REBUILD}")
    return value


def _enumerators(name: str) -> dict[str, int]:
    # cuda-gdb files types under their names without namespaces, in host code too.
    for spelling in (name, names.unscoped(name)):
        try:
            type_ = gdb.lookup_type(spelling).strip_typedefs()
        except gdb.error:
            continue
        if type_.name == name:
            return {names.unscoped(field.name or ""): field.enumval for field in type_.fields()}
    raise Error(f"the debug information lacks PyTorch's {name}. {_REBUILD}")


@lru_cache(maxsize=1)
def _refused_bits() -> dict[str, int]:
    """The keys' bits in a DispatchKeySet: backends, then functionalities. Releases renumber both."""
    backends, keys = _enumerators("c10::BackendComponent"), _enumerators("c10::DispatchKey")
    first, end = backends["EndOfBackendKeys"], keys["EndOfFunctionalityKeys"]
    bits = {name: number - 1 for name, number in backends.items()}
    bits.update({name: first + number - 1 for name, number in keys.items() if number < end})
    return {name: bits[name] for name in _REFUSED_KEYS if name in bits}


gdb.events.new_objfile.connect(lambda _: _refused_bits.cache_clear())


def _layout(impl: gdb.Value) -> tuple[list[int], list[int]]:
    table = member(impl, "sizes_and_strides_")
    rank, inline = int(member(table, "size_")), member(table, "inlineStorage_")
    if rank > _MAX_DIMS:
        raise corrupt(f"it has {rank} dimensions")
    room = members.length(inline.type) // 2
    numbers, start = (inline, room) if rank <= room else (member(table, "outOfLineStorage_"), rank)
    return members.integers(numbers, rank), members.integers(numbers, rank, start)


# at::Tensor and torch::Tensor add nothing to this base.
@container("at::TensorBase")
def tensor(value: gdb.Value) -> View:
    impl = _pointee(member(value, "impl_.target_"))
    keys = int(member(impl, "key_set_.repr_"))
    for name, bit in _refused_bits().items():
        if keys >> bit & 1:
            raise Error(f"it is {_REFUSED_KEYS[name]}")
    storage = member(impl, "storage_.storage_impl_.target_")
    if not int(storage):
        raise Error("it is an undefined tensor, or one without storage. Stop after it is assigned")
    if int(member(impl, "sizes_strides_policy_")):
        raise UnknownLayout(value.type, "a tensor subclass with strides of its own")
    scalar_type = int(member(impl, "data_type_.index_"))
    if scalar_type not in _DTYPES:
        raise Error(
            f"its c10::ScalarType ({scalar_type}) has no dtype here. Compare the result of to(kFloat)"
        )

    shape, strides = _layout(impl)
    data = member(_pointee(storage), "data_ptr_.ptr_.data_")
    offset = member(impl, "storage_offset_")
    return view(data, shape, strides=strides, offset=offset, dtype=_DTYPES[scalar_type])


@container("at::GenericPackedTensorAccessor", "torch::headeronly::detail::GenericPackedTensorAccessor")
def packed_accessor(value: gdb.Value) -> View:
    sizes, strides = member(value, "sizes_"), member(value, "strides_")
    rank = members.length(sizes.type)
    data = member(value, "data_")
    return view(data, members.integers(sizes, rank), strides=members.integers(strides, rank))
