"""The assertion functions that gpudiff knows, and the rule that each applies."""

import re
from collections.abc import Callable, Mapping
from types import CodeType, FrameType
from typing import Any, NamedTuple


class Comparison(NamedTuple):
    actual: Any
    expected: Any
    # Keywords of gpudiff.compare().
    options: dict[str, Any]
    heading: str = ""


def tolerances(given: Mapping[str, Any]) -> dict[str, Any]:
    """With none, PyTorch applies the same defaults as gpudiff."""
    options: dict[str, Any] = {
        name: float(given[name]) for name in ("rtol", "atol") if given.get(name) is not None
    }
    return options | {"nan_differs": not given.get("equal_nan", True)}


def _equality(given: Mapping[str, Any]) -> dict[str, Any]:
    return {"rtol": 0, "atol": 0}


def _decimals(given: Mapping[str, Any]) -> dict[str, Any]:
    return {"rtol": 0, "atol": 1.5 * 10.0 ** -given["decimal"]}


def _ulps(given: Mapping[str, Any]) -> dict[str, Any]:
    return {"ulp": int(given["maxulp"] if "maxulp" in given else given["nulp"])}


# By package and function. The sides are the first two parameters. The assertions of JAX, Chex and Triton
# call NumPy's.
_RULES: dict[tuple[str, str], Callable[[Mapping[str, Any]], dict[str, Any]]] = {
    ("torch", "assert_close"): tolerances,
    ("torch", "assertEqual"): tolerances,
    ("numpy", "assert_allclose"): tolerances,
    ("numpy", "assert_equal"): _equality,
    ("numpy", "assert_array_equal"): _equality,
    ("numpy", "assert_almost_equal"): _decimals,
    ("numpy", "assert_array_almost_equal"): _decimals,
    ("numpy", "assert_array_max_ulp"): _ulps,
    ("numpy", "assert_array_almost_equal_nulp"): _ulps,
    # With CuPy's own frame, the arrays are compared on the GPU.
    ("cupy", "assert_allclose"): tolerances,
    ("cupy", "assert_array_equal"): _equality,
}
_HELPER = re.compile(r"_*assert_?((verbose|tensors?|arrays?)_?)?(all_?)?close(_verbose)?", re.IGNORECASE)


def package_of(module: str | None) -> str:
    return (module or "").partition(".")[0]


def of_frame(frame: FrameType) -> Comparison | None:
    code, given = frame.f_code, frame.f_locals
    rule = _RULES.get((package_of(frame.f_globals.get("__name__")), code.co_name))
    sides = _sides(code)
    # A decorator's wrapper may have the function's name, and takes *args.
    if rule is None or len(sides) < 2:
        return None
    return Comparison(given[sides[0]], given[sides[1]], rule(given))


def of_own_helper(frame: FrameType) -> Comparison | None:
    """Only by a general name: `assert_matmul_close(a, b)` may take inputs, and compute what it compares."""
    code, given = frame.f_code, frame.f_locals
    sides = _sides(code)
    has_tolerances = all(isinstance(given.get(name), int | float) for name in ("rtol", "atol"))
    if not (_HELPER.fullmatch(code.co_name) and has_tolerances and len(sides) == 2):
        return None
    actual, expected = reversed(sides) if re.search("ref|expect|desired|want", sides[0]) else sides
    heading = f"Of {code.co_name}(), with `{actual}` as actual and `{expected}` as expected:\n"
    return Comparison(given[actual], given[expected], tolerances(given), heading)


def _sides(code: CodeType) -> list[str]:
    return [name for name in code.co_varnames[: code.co_argcount] if name != "self"][:2]
