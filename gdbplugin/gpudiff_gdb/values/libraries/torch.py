"""PyTorch's at::Tensor."""

from __future__ import annotations

import re
from functools import lru_cache

import gdb

from gpudiff_common.dtypes import DTYPES
from gpudiff_common.errors import Error

from .. import members, names
from ..layout import View
from ..members import UnknownLayout, member
from ..registry import container
from ..views import corrupt, view

_DTYPES = {row.torch: row.name for row in DTYPES.values() if row.torch is not None}

# The dispatch keys under which the storage holds the tensor's values. Any other may change their meaning.
_PLAIN_KEYS = re.compile(
    r"CPUBit|CUDABit|Dense|BackendSelect|Named|ADInplaceOrView|Tracer|Autograd(?:Other|Functionality)|Autocast\w+"
)
# What to say of the others, where their name does not say enough.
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
    "Python": "a Python subclass, such as a fake or distributed tensor. Compare the plain tensor inside it",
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
    type_ = pointer.type.strip_typedefs().target()
    if members.is_incomplete(type_):
        raise Error(f"{members.undefined(type_)}. {_REBUILD}")
    # To dereference it, gdb would look for the dynamic type, and warn that libtorch does not describe that.
    return gdb.Value(gdb.selected_inferior().read_memory(int(pointer), type_.sizeof), type_)


def _enumerators(name: str) -> dict[str, int]:
    type_ = names.defined_type(name)
    if type_ is None:
        raise Error(f"the debug information lacks PyTorch's {name}. {_REBUILD}")
    return {names.unscoped(field.name or ""): field.enumval for field in type_.fields()}


@lru_cache(maxsize=1)
def _key_names() -> dict[int, str]:
    """By their bits in a DispatchKeySet: backends, then functionalities. Releases renumber both."""
    backends, keys = _enumerators("c10::BackendComponent"), _enumerators("c10::DispatchKey")
    first, end = backends["EndOfBackendKeys"], keys["EndOfFunctionalityKeys"]
    bits = [(number - 1, name) for name, number in backends.items()]
    bits += [(first + number - 1, name) for name, number in keys.items() if 0 < number < end]
    # Aliases, such as EndOfBackendKeys, come after the name that they stand for.
    return dict(reversed(bits))


gdb.events.new_objfile.connect(lambda _: _key_names.cache_clear())


def _check_keys(impl: gdb.Value) -> None:
    bits = int(member(impl, "key_set_.repr_"))
    keys = [_key_names().get(bit, f"number {bit}") for bit in range(64) if bits >> bit & 1]
    for key in keys:
        if key in _REFUSED_KEYS:
            raise Error(f"it is {_REFUSED_KEYS[key]}")
    for key in keys:
        if not _PLAIN_KEYS.fullmatch(key):
            raise Error(
                f"it has the dispatch key {key}, so its storage may not hold its values. "
                "Compare a dense copy on the CPU or a CUDA device"
            )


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
    _check_keys(impl)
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
    storage = _pointee(storage)
    data, offset = member(storage, "data_ptr_.ptr_.data_"), int(member(impl, "storage_offset_"))
    result = view(data, shape, strides=strides, offset=offset, dtype=_DTYPES[scalar_type])
    room = int(member(storage, "size_bytes_.data_", "size_bytes_"))
    if 0 not in shape and offset * result.item_size + result.reach()[1] > room:
        raise Error(
            f"its storage has {room:,} bytes, too few for its shape: it was freed or shrunk. "
            "Stop where the tensor holds its data"
        )
    return result


@container("at::GenericPackedTensorAccessor", "torch::headeronly::detail::GenericPackedTensorAccessor")
def packed_accessor(value: gdb.Value) -> View:
    sizes, strides = member(value, "sizes_"), member(value, "strides_")
    rank = members.length(sizes.type)
    data = member(value, "data_")
    return view(data, members.integers(sizes, rank), strides=members.integers(strides, rank))
