"""Gives a function its arguments as arrays of the library that it was written for."""

import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from gpudiff_common.errors import Error

Converter = Callable[[Any], object]


def _to_cupy(array: Any) -> object:
    import cupy

    return cupy.asarray(array)


def _to_torch(array: Any) -> object:
    import torch

    from gpudiff.dtypes import pack_halves

    # PyTorch computes with no 4-bit integers, and has 4-bit floats only in pairs.
    name = array.dtype.name
    if name in ("int4", "uint4"):
        name = name.replace("4", "8")
        array = array.astype(name)
    elif name == "float4_e2m1fn":
        if not array.ndim or array.shape[-1] % 2:
            raise Error("PyTorch holds float4 in pairs, so the argument's last extent must be even.")
        name, array = f"{name}_x2", pack_halves(array.view("uint8"))
    # By way of bytes, since torch takes no bfloat16 or float8 from NumPy.
    dtype = getattr(torch, name)
    flat = (
        torch.from_numpy(array.reshape(-1).view("uint8")).view(dtype)
        if array.size
        else torch.empty(0, dtype=dtype)
    )
    return flat.reshape(array.shape).to("cuda" if torch.cuda.is_available() else "cpu")


def _to_jax(array: Any) -> object:
    import jax

    if jax.dtypes.canonicalize_dtype(array.dtype) != array.dtype:
        raise Error(
            f"JAX would narrow {array.dtype}. Add to the script: jax.config.update('jax_enable_x64', True)"
        )
    return jax.numpy.asarray(array)


_CONVERTERS: dict[str, Converter] = {
    "numpy": lambda array: array,
    "cupy": _to_cupy,
    "torch": _to_torch,
    "jax": _to_jax,
}


def converters(function: Callable[..., object], count: int) -> list[Converter]:
    """An argument's own annotation decides, then any other annotation, then the script's imports."""
    inner = inspect.unwrap(getattr(function, "func", function))
    scope = getattr(inner, "__globals__", None) or vars(sys.modules["__main__"])
    try:
        signature = inspect.signature(function)
        hints = [parameter.annotation for parameter in signature.parameters.values()]
        returned = [signature.return_annotation]
    except (TypeError, ValueError):
        hints, returned = [], []
    named = [_annotated(hint, scope) for hint in hints + returned]
    default = next(filter(None, named), None) or _imported(inner, scope)
    own = named[: len(hints)] + [None] * count
    return [_CONVERTERS[name or default] for name in own[:count]]


def _library_of(value: object) -> str | None:
    module = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    root = str(module).partition(".")[0]
    root = {"jaxlib": "jax", "cupyx": "cupy"}.get(root, root)
    return root if root in _CONVERTERS else None


def _annotated(hint: object, scope: dict[str, Any]) -> str | None:
    if not isinstance(hint, str):
        return _library_of(hint)
    # A postponed annotation is looked up, not evaluated.
    head = re.split(r"\W", hint.strip("'\""), maxsplit=1)[0]
    return head if head in _CONVERTERS else _library_of(scope.get(head))


def _libraries(values: Iterable[object]) -> Iterator[str]:
    return (library for library in map(_library_of, values) if library and library != "numpy")


def _imported(function: object, scope: dict[str, Any]) -> str:
    """Where a script imports several, the one that the function itself uses comes first."""
    if own := _library_of(function):
        return own
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    used = [scope.get(name, sys.modules.get(name)) for name in names]
    imported = [value for value in list(scope.values()) if inspect.ismodule(value) or callable(value)]
    return next(_libraries(used + imported), "numpy")
