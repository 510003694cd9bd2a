"""Evaluates a part of a failed statement again, without calling any function of the user's."""

import ast
import copy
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
    *("stack", "cat", "concatenate"),
)
_BUILTINS = (abs, bool, float, len, max, min)


def is_library(value: object) -> bool:
    return isinstance(value, ModuleType) and package_of(value.__name__) in PACKAGES


def evaluate(expression: ast.expr, frame: FrameType) -> Any:
    refusal = Error(
        f"`{ast.unparse(expression)}` would have to run again. Keep its result in a variable, "
        "or use assert_close or assert_allclose."
    )

    # A name alone does not tell: `get` copies a CuPy array, and empties a queue.
    def checked(owner: Any, name: str | None) -> Callable[..., Any]:
        if name is None:
            is_safe = any(owner is builtin for builtin in _BUILTINS)
        else:
            is_safe = name in _WITHOUT_EFFECT and (
                is_array(owner) or is_library(owner) or type(owner) is dict
            )
        if not is_safe:
            raise refusal
        function: Callable[..., Any] = owner if name is None else getattr(owner, name)
        return function

    tree = ast.Expression(copy.deepcopy(expression))
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.NamedExpr | ast.Await | ast.comprehension):
            raise refusal
        if isinstance(node, ast.Call):
            called = node.func
            owner, name = (called.value, called.attr) if isinstance(called, ast.Attribute) else (called, None)
            node.func = ast.Call(ast.Name("__checked", ast.Load()), [owner, ast.Constant(name)], [])
    code = compile(ast.fix_missing_locations(tree), "<assertion>", "eval")
    return eval(code, frame.f_globals, {**frame.f_locals, "__checked": checked})
