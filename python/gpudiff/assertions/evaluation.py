"""Evaluates a part of a failed statement again, without calling any function of the user's."""

import ast
import copy
import inspect
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from gpudiff.arrays import is_array
from gpudiff.assertions.functions import package_of
from gpudiff_common.errors import Error

PACKAGES = ("torch", "numpy", "cupy", "jax")
# Of arrays and of their libraries. These leave every element's value as it is, but for its precision.
CONVERSIONS = (
    *("cpu", "cuda", "to", "get", "numpy", "detach", "clone", "contiguous", "item", "asarray", "asnumpy"),
    *("float", "double", "half", "bfloat16", "astype"),
)
_WITHOUT_EFFECT = (
    *CONVERSIONS,
    *("view", "reshape", "flatten", "ravel", "squeeze", "unsqueeze", "t", "transpose", "permute"),
    *("abs", "max", "amax", "min", "mean", "zeros_like", "ones_like", "full_like", "from_numpy"),
    *("stack", "cat", "concatenate", "array", "tensor", "size", "device"),
)
_BUILTINS = (abs, bool, float, len, max, min)


def is_library(value: object) -> bool:
    return isinstance(value, ModuleType) and package_of(value.__name__) in PACKAGES


def look_up(node: ast.expr, frame: FrameType) -> object:
    """What `a.b["c"]` stands for, found without running any code. None if that does not tell."""
    match node:
        case ast.Name(id=name):
            return {**frame.f_builtins, **frame.f_globals, **frame.f_locals}.get(name)
        case ast.Attribute(value=owner, attr=name):
            found = inspect.getattr_static(look_up(owner, frame), name, None)
            return found.__func__ if type(found) is staticmethod else found
        case ast.Subscript(value=owner, slice=ast.Constant(value=key)):
            table = look_up(owner, frame)
            return table.get(key) if type(table) is dict else None
    return None


def _is_safe(owner: object, name: str | None) -> bool:
    """A name alone does not tell: `get` copies a CuPy array, and empties a queue."""
    if name is None:
        return any(owner is builtin for builtin in _BUILTINS)
    if name not in _WITHOUT_EFFECT:
        return False
    if is_library(owner) or (is_array(owner) and name in CONVERSIONS):
        return True
    definer = next((base for base in type(owner).__mro__ if name in vars(base)), object)
    return definer is dict or package_of(definer.__module__) in (*PACKAGES, "jaxlib")


def evaluate(expression: ast.expr, frame: FrameType) -> Any:
    refusal = Error(
        f"`{ast.unparse(expression)}` would have to run again. Keep its result in a variable, "
        "or use assert_close or assert_allclose."
    )

    def checked(owner: Any, name: str | None) -> Callable[..., Any]:
        if not _is_safe(owner, name):
            raise refusal
        function: Callable[..., Any] = owner if name is None else getattr(owner, name)
        return function

    tree = ast.Expression(copy.deepcopy(expression))
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.NamedExpr | ast.Await | ast.comprehension):
            raise refusal
        if isinstance(node, ast.keyword) and node.arg in ("out", "key", None):
            raise refusal
        if isinstance(node, ast.Call):
            called = node.func
            owner, name = (called.value, called.attr) if isinstance(called, ast.Attribute) else (called, None)
            node.func = ast.Call(ast.Name("__checked", ast.Load()), [owner, ast.Constant(name)], [])
    code = compile(ast.fix_missing_locations(tree), "<assertion>", "eval")
    return eval(code, frame.f_globals, {**frame.f_locals, "__checked": checked})
