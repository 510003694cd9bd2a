"""Finds the comparison in a statement such as `assert torch.allclose(a, b)`, whose call has returned."""

import ast
import contextlib
import linecache
import math
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from gpudiff.arrays import is_array
from gpudiff.assertions.evaluation import CONVERSIONS, PACKAGES, evaluate, is_library, look_up
from gpudiff.assertions.functions import Comparison, package_of, tolerances
from gpudiff_common.errors import Error

_CLOSE = {"rtol": 1e-5, "atol": 1e-8, "equal_nan": False}
_EQUAL = {"rtol": 0, "atol": 0, "equal_nan": False}
_OF_WHOLE_ARRAYS = {"allclose": _CLOSE, "equal": _EQUAL, "array_equal": _EQUAL}
_OF_ELEMENTS = {"isclose": _CLOSE, "eq": _EQUAL, "equal": _EQUAL}


class Call(NamedTuple):
    """`torch.abs(x)`, `x.abs()` and `abs(x)` alike."""

    name: str
    arguments: list[ast.expr]
    keywords: list[ast.keyword]


def of_line(frame: FrameType, line: int) -> Comparison | None:
    for node in ast.walk(ast.parse("".join(linecache.getlines(frame.f_code.co_filename)))):
        if isinstance(node, ast.Assert | ast.Call) and node.lineno <= line <= (node.end_lineno or line):
            match node:
                case ast.Assert(test=test) | ast.Call(func=ast.Attribute(attr="assertTrue"), args=[test, *_]):
                    return _Reader(frame).comparison(test)
                case ast.Call(
                    func=ast.Attribute(attr="assertLess" | "assertLessEqual" as name), args=[a, b, *_]
                ):
                    return _Reader(frame).bounded_error(a, b, is_strict=name == "assertLess")
    return None


def _refuse_broadcast(actual: tuple[int, ...], expected: tuple[int, ...]) -> None:
    """compare() takes (8, 1) and (8,) for one shape, where the statement compared 64 pairs."""
    with contextlib.suppress(ValueError):
        both = np.broadcast_shapes(actual, expected)
        if actual and expected and math.prod(both) > min(math.prod(actual), math.prod(expected)):
            raise Error(
                f"the shapes {actual} and {expected} were broadcast to {both}. Give both sides one shape."
            )


class _Reader:
    def __init__(self, frame: FrameType) -> None:
        self._frame = frame

    def comparison(self, test: ast.expr) -> Comparison | None:
        match test:
            case ast.Compare(left=left, ops=[ast.Is()], comparators=[ast.Constant(value=True)]):
                return self.comparison(left)
            case ast.Compare(left=error, ops=[ast.Lt() | ast.LtE() as operator], comparators=[bound]):
                return self.bounded_error(error, bound, is_strict=isinstance(operator, ast.Lt))
        match self._argument_of(test, "all"):
            case None:
                return self._called(test, _OF_WHOLE_ARRAYS)
            case ast.Compare(left=actual, ops=[ast.Eq()], comparators=[expected]):
                return self._between(actual, expected, _EQUAL)
            case each:
                return self._called(each, _OF_ELEMENTS)

    def bounded_error(self, error: ast.expr, bound: ast.expr, is_strict: bool) -> Comparison | None:
        """Of `(a - b).abs().max() <= bound`."""
        errors = self._argument_of(error, "max", "amax")
        match errors and self._argument_of(errors, "abs", "absolute"):
            case ast.BinOp(left=actual, op=ast.Sub(), right=expected):
                atol = float(evaluate(bound, self._frame))
                return self._between(
                    actual, expected, _EQUAL | {"atol": math.nextafter(atol, 0) if is_strict else atol}
                )
        return None

    def _called(self, node: ast.expr, known: dict[str, Any]) -> Comparison | None:
        call = self._call(self._unconverted(node))
        if not call or call.name not in known or len(call.arguments) < 2:
            return None
        parameters = _CLOSE if known[call.name] is _CLOSE else ["equal_nan"]
        nodes = zip(parameters, call.arguments[2:], strict=False)
        given = {name: evaluate(node, self._frame) for name, node in nodes}
        for keyword in call.keywords:
            value = evaluate(keyword.value, self._frame)
            given |= {keyword.arg: value} if keyword.arg else value
        return self._between(call.arguments[0], call.arguments[1], known[call.name] | given)

    def _between(self, actual: ast.expr, expected: ast.expr, rule: dict[str, Any]) -> Comparison:
        sides = [evaluate(node, self._frame) for node in (actual, expected)]
        _refuse_broadcast(*(tuple(getattr(side, "shape", ())) for side in sides))
        return Comparison(sides[0], sides[1], tolerances(rule))

    def _argument_of(self, node: ast.expr, *names: str) -> ast.expr | None:
        """If the node calls one of those with nothing else."""
        match self._call(self._unconverted(node)):
            case Call(name, [argument], []) if name in names:
                return self._unconverted(argument)
        return None

    def _unconverted(self, node: ast.expr) -> ast.expr:
        call = self._call(node)
        is_conversion = call and call.arguments and call.name in (*CONVERSIONS, "bool")
        return self._unconverted(call.arguments[0]) if call and is_conversion else node

    def _call(self, node: ast.expr) -> Call | None:
        """It runs nothing, since most failed statements are not comparisons."""
        if not isinstance(node, ast.Call):
            return None
        called = node.func
        if isinstance(called, ast.Attribute) and is_library(look_up(called.value, self._frame)):
            return Call(called.attr, node.args, node.keywords)
        function = look_up(called, self._frame)
        is_known = package_of(getattr(function, "__module__", None)) in (*PACKAGES, "builtins")
        is_method = isinstance(called, ast.Attribute) and is_array(look_up(called.value, self._frame))
        if is_known and not is_method and hasattr(function, "__name__"):
            return Call(function.__name__, node.args, node.keywords)
        if isinstance(called, ast.Attribute):
            return Call(called.attr, [called.value, *node.args], node.keywords)
        return None
