"""Finds the comparison in a statement such as `assert torch.allclose(a, b)`, whose call has returned."""

import ast
import linecache
from types import FrameType
from typing import Any

from gpudiff.assertions.functions import Comparison, package_of, tolerances
from gpudiff_common.errors import Error

_PACKAGES = ("torch", "numpy", "cupy", "jax")
_PARAMETERS = ("rtol", "atol", "equal_nan")
_DEFAULTS: dict[str, dict[str, Any]] = {
    "allclose": {"rtol": 1e-5, "atol": 1e-8, "equal_nan": False},
    "equal": {"rtol": 0, "atol": 0, "equal_nan": False},
    "array_equal": {"rtol": 0, "atol": 0, "equal_nan": False},
}
# Methods that only convert an array, and so may be called a second time.
_CONVERSIONS = (
    *("cpu", "cuda", "to", "get", "numpy", "detach", "clone", "contiguous"),
    *("float", "double", "half", "bfloat16", "astype"),
    *("view", "reshape", "flatten", "ravel", "squeeze", "t", "transpose", "permute"),
)


def of_line(frame: FrameType, line: int) -> Comparison | None:
    call = _asserted_call(frame, line)
    if call is None or len(call.args) < 2 or not _is_repeatable(call.func):
        return None
    function = _evaluate(call.func, frame)
    defaults = _DEFAULTS.get(getattr(function, "__name__", ""))
    if defaults is None or package_of(getattr(function, "__module__", None)) not in _PACKAGES:
        return None
    parameters = _PARAMETERS if function.__name__ == "allclose" else ("equal_nan",)
    nodes = dict(zip(parameters, call.args[2:], strict=False))
    given = {name: _evaluate(node, frame) for name, node in nodes.items()}
    for keyword in call.keywords:
        value = _evaluate(keyword.value, frame)
        given |= {keyword.arg: value} if keyword.arg else value
    actual, expected = (_evaluate(node, frame) for node in call.args[:2])
    return Comparison(actual, expected, tolerances(defaults | given))


def _asserted_call(frame: FrameType, line: int) -> ast.Call | None:
    for node in ast.walk(ast.parse("".join(linecache.getlines(frame.f_code.co_filename)))):
        match node:
            case (
                ast.Assert(test=ast.Call() as call)
                | ast.Call(func=ast.Attribute(attr="assertTrue"), args=[ast.Call() as call, *_])
            ) if node.lineno <= line <= (node.end_lineno or node.lineno):
                return call
    return None


def _is_repeatable(expression: ast.expr) -> bool:
    return all(
        isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _CONVERSIONS
        for node in ast.walk(expression)
        if isinstance(node, ast.Call | ast.NamedExpr | ast.Await)
    )


def _evaluate(expression: ast.expr, frame: FrameType) -> Any:
    if not _is_repeatable(expression):
        raise Error(
            f"`{ast.unparse(expression)}` would have to run again. Keep its result in a variable, "
            "or use assert_close or assert_allclose."
        )
    return eval(compile(ast.Expression(expression), "<assertion>", "eval"), frame.f_globals, frame.f_locals)
