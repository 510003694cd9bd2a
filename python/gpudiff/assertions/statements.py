"""Finds the comparison in a statement such as `assert torch.allclose(a, b)`, whose call has returned."""

import ast
import linecache
import math
from types import FrameType
from typing import Any, NamedTuple

from gpudiff.assertions.evaluation import CONVERSIONS, PACKAGES, evaluate, is_library
from gpudiff.assertions.functions import Comparison, package_of, tolerances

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
        return Comparison(evaluate(actual, self._frame), evaluate(expected, self._frame), tolerances(rule))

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
        match node:
            case ast.Call(func=ast.Attribute(value=owner, attr=name)):
                is_function = _is_dotted_name(owner) and is_library(evaluate(owner, self._frame))
                return Call(name, node.args if is_function else [owner, *node.args], node.keywords)
            case ast.Call(func=ast.Name() as called):
                function = evaluate(called, self._frame)
                if package_of(getattr(function, "__module__", None)) in (*PACKAGES, "builtins"):
                    return Call(getattr(function, "__name__", ""), node.args, node.keywords)
        return None


def _is_dotted_name(node: ast.expr) -> bool:
    return _is_dotted_name(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name)
