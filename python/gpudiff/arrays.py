"""Describes the arrays of NumPy, CuPy, PyTorch, JAX and others where they are, without a copy."""

import numbers
import operator
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpudiff import _core
from gpudiff_common.dtypes import FOUR_BITS, split_bytes
from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import Description, Field

_DLPACK_ON_DEVICE = {1: False, 2: True, 3: False, 13: True}  # Host, CUDA, pinned, managed.


class Described(NamedTuple):
    description: Description
    on_device: bool
    owner: object  # The memory is valid while this lives.


def is_array(value: object) -> bool:
    # Asks the type: a property may raise, or do work.
    protocols = ("__array_interface__", "__cuda_array_interface__", "__dlpack__")
    return isinstance(value, Described) or any(hasattr(type(value), name) for name in protocols)


def is_fixed(value: object) -> bool:
    """Whether one description holds for good. Asking such a library again could also disturb its streams."""
    if _is_a(value, "numpy", "ndarray") or _is_a(value, "torch", "Tensor") or _is_a(value, "jax", "Array"):
        return False
    return isinstance(value, Described) or _has_cuda_interface(value)


def describe(value: object) -> Described:
    try:
        array = _describe(value)
        begin, end = _core.span_of(array.description)
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise Error(f"the {type(value).__name__} cannot be read: {type(error).__name__}: {error}") from error
    if not array.on_device and begin != end and not _core.is_readable(begin, end):
        raise Error(
            f"the memory of the {type(value).__name__} is not there. "
            "Has it been freed, has its file been closed or cut, or are its strides wrong?"
        )
    return array


def _is_a(value: object, module: str, name: str) -> bool:
    """Imports nothing: without its library there is no such value."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _has_cuda_interface(value: object) -> bool:
    name = "__cuda_array_interface__"
    return hasattr(type(value), name) or name in getattr(value, "__dict__", ())


def _describe(value: Any) -> Described:
    if isinstance(value, Described):
        return value
    if _is_a(value, "numpy", "ndarray"):
        return _from_numpy(value)
    if _is_a(value, "torch", "Tensor"):
        return _from_torch(value, sys.modules["torch"])
    if _is_a(value, "jax", "Array"):
        return _from_jax(value)
    if hasattr(value, "__dlpack__"):
        try:
            return _from_dlpack(value)
        except (BufferError, RuntimeError, TypeError, ValueError):
            if not _has_cuda_interface(value):
                raise
    return _from_cuda_interface(value) if _has_cuda_interface(value) else _from_numpy(value)


def dtype_name(dtype: object) -> str:
    """Of a spelling, or of any library's dtype. As text "float" is C's, and as a type it is Python's."""
    if isinstance(dtype, type):
        import numpy as np

        dtype = np.dtype(dtype)
    return _core.dtype_name(str(dtype).removeprefix("torch."))


def extents_of(shape: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))


def device_array(
    memory: object,
    dtype: object,
    shape: int | Sequence[int],
    strides: Sequence[int] | None = None,
) -> Described:
    """Raw device memory as an array, for publish() and compare().

    `memory` is an address, or an untyped buffer such as cuda.core's. `strides` count elements. The caller
    keeps the memory behind an address alive.
    """
    owner = describe(memory) if is_array(memory) else None
    address = owner.description.address if owner else int(memory)  # type: ignore[call-overload]
    if not 0 < address < 2**64 or not _core.is_cuda_memory(address):
        raise Error(
            f"{address:#x} is not CUDA memory of this process. If it came from handle.getPtr(), that is the "
            "address of the Python wrapper: pass int(handle)."
        )
    name = dtype_name(dtype)
    extents = extents_of(shape)
    steps = (
        None if strides is None else tuple(operator.index(step) * _core.dtype_size(name) for step in strides)
    )
    description = Description(
        address=address, dtype=name, shape=extents, strides=steps, packed=name in FOUR_BITS
    )
    return Described(description, True, owner)


def _from_numpy(value: Any) -> Described:
    import numpy as np

    # By its bytes, since the mask of a record array is a record array too.
    is_masked = isinstance(value, np.ndarray) and hasattr(type(value), "mask")
    if is_masked and np.ascontiguousarray(value.mask).view(np.uint8).any():
        raise Error("a masked array has no values under its mask. Pass array.filled(VALUE).")
    try:
        array = np.asarray(memoryview(value) if isinstance(value, bytes) else value)
    except (TypeError, ValueError) as error:
        raise Error(f"a {type(value).__name__} is not an array: {error}") from error
    if isinstance(value, Sequence) and array.dtype.kind in "fc" and (abs(array) >= 2.0**53).any():
        array = _without_rounding(value, array)
    if _is_swapped(array.dtype):
        array = array.astype(array.dtype.newbyteorder("="))
    address = array.__array_interface__["data"][0]
    description = _element(array.dtype).replace(address=address, shape=array.shape, strides=array.strides)
    return Described(description, False, array)


def _without_rounding(values: object, rounded: Any) -> Any:
    """NumPy makes floats of a list of integers that are not all of one type."""
    import numpy as np

    items = np.array(values, object).ravel()
    pairs = zip(items, rounded.ravel().tolist(), strict=True)
    if all(int(item) == held for item, held in pairs if isinstance(item, numbers.Integral)):
        return rounded
    if all(isinstance(item, numbers.Integral) and int(item) >= 0 for item in items):
        return np.array(list(map(int, items)), np.uint64).reshape(rounded.shape)
    raise Error(
        "no dtype holds all the numbers of this list exactly. Pass an array of the dtype that you mean."
    )


def _is_swapped(dtype: Any) -> bool:
    # dtype.isnative overlooks the fields of a record that are arrays.
    return hasattr(dtype, "newbyteorder") and bool(dtype != dtype.newbyteorder("="))


def _element(dtype: Any) -> Description:
    from gpudiff.dtypes import from_numpy

    if dtype.names is None:
        return Description(dtype=from_numpy(dtype))
    return Description(fields=tuple(_fields(dtype, "", 0)), struct_size=dtype.itemsize)


def _fields(dtype: Any, name: str, offset: int) -> list[Field]:
    from gpudiff.dtypes import from_numpy

    if dtype.subdtype:
        item = dtype.base
        parts = [(item, f"{name}[{i}]", i * item.itemsize) for i in range(dtype.itemsize // item.itemsize)]
    elif dtype.names:
        parts = [(dtype[key], f"{name}.{key}".lstrip("."), dtype.fields[key][1]) for key in dtype.names]
    else:
        return [Field(name, from_numpy(dtype), offset)]
    return [field for part, label, start in parts for field in _fields(part, label, offset + start)]


def _from_torch(tensor: Any, torch: Any) -> Described:
    if _is_a(tensor, "torch.distributed.tensor", "DTensor"):
        if tensor.device_mesh.get_coordinate() is None:
            raise Error("this rank holds no part of the DTensor. Compare it on a rank of its device mesh.")
        if tensor.device_mesh.size() > 1 and not all(place.is_replicate() for place in tensor.placements):
            raise Error(
                "other processes hold parts of this DTensor. Pass tensor.full_tensor(), which every rank "
                "must call, or this rank's part, tensor.to_local()."
            )
        tensor = tensor.detach().to_local()
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        raise Error("a sparse, nested or quantised tensor has no plain elements. Pass a dense one.")
    if tensor.device.type not in ("cpu", "cuda"):
        raise Error(f"a tensor on '{tensor.device}' cannot be read. Move it to the CPU or a CUDA device.")
    # The alias keeps the storage, whatever the tensor is given later.
    tensor = tensor.detach()
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        raise Error(
            f"a {type(tensor).__name__} does not keep its values in a storage of its own. "
            "Pass the plain tensor inside it, or a real one in place of a fake one."
        )
    description = Description(
        address=tensor.data_ptr(),
        dtype=dtype_name(tensor.dtype),
        shape=tuple(tensor.shape),
        strides=tuple(stride * tensor.element_size() for stride in tensor.stride()),
    )
    if description.dtype in FOUR_BITS:
        if not str(tensor.dtype).endswith("_x2"):
            raise Error(f"PyTorch does not say how {tensor.dtype} is laid out. Pass its bytes, with dtype=.")
        shape, strides = split_bytes(tensor.shape, tensor.stride())
        description = description.replace(shape=shape, strides=strides, packed=True)
    storage = tensor.untyped_storage()
    room = storage.nbytes() if storage.data_ptr() else 0
    if tensor.numel() and _core.span_of(description)[1] > storage.data_ptr() + room:
        raise Error(
            f"the tensor's storage has {room:,} bytes, too few for its shape: it was freed or shrunk. "
            "Compare it while it holds its data."
        )
    # These are flags, not bytes.
    if tensor.is_conj() or tensor.is_neg():
        return _from_torch(tensor.resolve_conj().resolve_neg(), torch)
    return Described(description, tensor.is_cuda, tensor)


def _from_jax(array: Any) -> Described:
    if _is_a(array, "jax.core", "Tracer"):
        raise Error("a traced array has no values yet. Compare it outside jit, or in jax.debug.callback.")
    if array.is_deleted():
        raise Error("the JAX array has been deleted or donated. Compare it before that, or keep a copy.")
    if array.is_fully_replicated:
        array = array.addressable_data(0)
    elif not array.is_fully_addressable:
        raise Error(
            "other processes hold parts of this JAX array. Pass process_allgather(array, tiled=True), "
            "which every process must call, or a local part, array.addressable_data(0)."
        )
    is_shareable = len(array.devices()) == 1 and array.dtype.name not in FOUR_BITS
    return _from_dlpack(array) if is_shareable else _from_numpy(array)


def _from_dlpack(value: Any) -> Described:
    try:
        capsule = value.__dlpack__(max_version=(1, 0))
    except TypeError:
        capsule = value.__dlpack__()
    description, device = _core.describe_dlpack(capsule)
    if device not in _DLPACK_ON_DEVICE:
        raise Error(
            f"the {type(value).__name__} is neither on the host nor on a CUDA device. Move it to one."
        )
    return Described(description, _DLPACK_ON_DEVICE[device], (value, capsule))


def _from_cuda_interface(value: Any) -> Described:
    import numpy as np

    interface = value.__cuda_array_interface__
    dtype = np.dtype(getattr(value, "dtype", interface["typestr"]))
    if interface.get("mask") is not None or _is_swapped(dtype):
        raise Error("a masked or byte-swapped device array cannot be read. Pass a plain one.")
    # Its stream needs no care of its own: a reader waits for the whole context.
    description = _element(dtype).replace(
        address=interface["data"][0] or 0, shape=interface["shape"], strides=interface.get("strides")
    )
    return Described(description, True, value)
