"""Describes the arrays of NumPy, CuPy, PyTorch, JAX and others where they are, without a copy."""

import operator
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpudiff import _core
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


def describe(value: Any) -> Described:
    if isinstance(value, Described):
        return value
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if numpy and isinstance(value, numpy.ndarray):
        return _from_numpy(value)
    if torch and isinstance(value, torch.Tensor):
        return _from_torch(value, torch)
    name = "__cuda_array_interface__"
    has_interface = hasattr(type(value), name) or name in getattr(value, "__dict__", ())
    if hasattr(value, "__dlpack__"):
        try:
            return _from_dlpack(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            if not has_interface:
                raise Error(f"the {type(value).__name__} cannot be shared: {error}") from error
    return _from_cuda_interface(value) if has_interface else _from_numpy(value)


def dtype_name(dtype: object) -> str:
    """Of a spelling, or of any library's dtype."""
    return _core.dtype_name(str(getattr(dtype, "__name__", dtype)).removeprefix("torch."))


def extents_of(shape: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))


def check_shareable(value: Any) -> None:
    """describe() has to copy these, and a copy would go stale."""
    is_swapped = _is_swapped(getattr(value, "dtype", None))
    if is_swapped or any(getattr(value, flag, bool)() for flag in ("is_conj", "is_neg")):
        raise Error("a byte-swapped, conjugated or negated view cannot be shared live. Publish a plain copy.")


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
    return Described(Description(address=address, dtype=name, shape=extents, strides=steps), True, owner)


def _from_numpy(value: object) -> Described:
    import numpy as np

    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        raise Error("a masked array has no values under its mask. Pass array.filled(VALUE).")
    try:
        array = np.asarray(memoryview(value) if isinstance(value, bytes) else value)
    except (TypeError, ValueError) as error:
        raise Error(f"a {type(value).__name__} is not an array: {error}") from error
    if _is_swapped(array.dtype):
        array = array.astype(array.dtype.newbyteorder("="))
    address = array.__array_interface__["data"][0]
    description = _element(array.dtype).replace(address=address, shape=array.shape, strides=array.strides)
    return Described(description, False, array)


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
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        raise Error("a sparse, nested or quantised tensor has no plain elements. Pass a dense one.")
    if tensor.device.type not in ("cpu", "cuda"):
        raise Error(f"a tensor on '{tensor.device}' cannot be read. Move it to the CPU or a CUDA device.")
    # Conjugated and negated views are flags, not bytes.
    tensor = tensor.detach().resolve_conj().resolve_neg()
    description = Description(
        address=tensor.data_ptr(),
        dtype=dtype_name(tensor.dtype),
        shape=tuple(tensor.shape),
        strides=tuple(stride * tensor.element_size() for stride in tensor.stride()),
    )
    return Described(description, tensor.is_cuda, tensor)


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
