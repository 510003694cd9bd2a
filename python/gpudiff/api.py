"""Comparisons in this process, with no debugger."""

import numbers
import operator
import os
from collections.abc import Sequence
from typing import Any

from gpudiff import _core, arrays
from gpudiff.engine import jobs
from gpudiff.report import Report
from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import Compare
from gpudiff_common.protocol.operands import LocalOperand, NumberOperand, Operand
from gpudiff_common.protocol.options import Options
from gpudiff_common.syntax import requests


def compare(
    actual: object,
    expected: object,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    ulp: int | None = None,
    exact: bool = False,
    nan_differs: bool = False,
    dtype: object = None,
    ref_dtype: object = None,
    shape: int | Sequence[int] | None = None,
    slice: str | None = None,
    ref_slice: object = None,
    show: int = 10,
    findings: bool = True,
    save: str | os.PathLike[str] | None = None,
    truth: object = None,
    truth_factor: float | None = None,
    ignore_rounding: bool = False,
    explain: bool = False,
    map: bool = False,
    plot: str | os.PathLike[str] | None = None,
    force: bool = False,
    sync: bool = True,
    timeout: float = 30,
) -> Report:
    """Compares two arrays where they are, and gives the report that `gpu-compare` would.

    A side is an array of any library, a number, a path, or an operand such as "ref:c" or "w.npz:bias".
    The keywords are the options of `gpu-compare`; for strides and order, pass a view.
    """
    if slice is not None and not isinstance(slice, str):
        raise Error('slice is text, as in slice="0:4,992:".')
    options = Options(
        rtol=_tolerance("rtol", rtol),
        atol=_tolerance("atol", atol),
        ulp=None if ulp is None else _count("ulp", ulp),
        exact=bool(exact),
        nan_differs=bool(nan_differs),
        shape=None if shape is None else arrays.extents_of(shape),
        slice=slice or "",
        ref_slice="" if ref_slice is None else _slice_text(ref_slice),
        show=_count("show", show),
        save=None if save is None else os.fspath(save),
        truth_factor=_tolerance("truth_factor", truth_factor),
        ignore_rounding=bool(ignore_rounding),
        explain=bool(explain),
        map=bool(map),
        plot=None if plot is None else os.fspath(plot),
        findings=bool(findings),
        force=bool(force),
        sync=bool(sync),
        timeout=timeout,
    )
    # Against an array a NumPy scalar is a number; against another scalar its dtype chooses the rule.
    are_scalars = all(isinstance(side, numbers.Number) for side in (actual, expected))
    operands = [
        requests.read_as(
            _operand(side, label, are_scalars),
            {} if read_as is None else {"dtype": arrays.dtype_name(read_as)},
        )
        for side, label, read_as in ((actual, "actual", dtype), (expected, "expected", ref_dtype))
    ]
    if truth is not None:
        operands.append(_operand(truth, "truth"))
    # Running any Python in the hook lets Ctrl-C through.
    request = Compare(operands=tuple(operands), options=options)
    result = _core.with_progress(lambda _: None, lambda: jobs.compare(request))
    return Report(result.text, result.report)


def assert_close(actual: object, expected: object, **options: Any) -> None:
    """Raises AssertionError, with the report, unless every element matches. Takes compare()'s keywords."""
    __tracebackhide__ = True
    report = compare(actual, expected, **options)
    if not report.match:
        raise AssertionError(f"\n{report}")


def _tolerance(name: str, value: float | None) -> float | None:
    if value is not None and not 0 <= value < float("inf"):
        raise Error(f"{name} must be a finite number, 0 or more; got {value}.")
    return None if value is None else float(value)


def _count(name: str, value: int) -> int:
    if not 0 <= operator.index(value) < 2**63:
        raise Error(f"{name} must be 0 or more, and less than 2**63; got {value}.")
    return operator.index(value)


def _slice_text(index: object) -> str:
    """Of text, or of an index such as numpy.s_[4:8, :]."""
    if isinstance(index, str):
        return index
    if isinstance(index, tuple):
        return ",".join(map(_slice_text, index))
    if isinstance(index, slice):
        return ":".join("" if it is None else _slice_text(it) for it in (index.start, index.stop, index.step))
    if index is Ellipsis:
        return "..."
    if isinstance(index, numbers.Integral):
        return str(int(index))
    raise Error(
        f'ref_slice is text such as "4:8,:", or a basic index such as numpy.s_[4:8, :]; got {index!r}.'
    )


def _operand(value: object, label: str, keeps_dtype: bool = False) -> Operand:
    if isinstance(value, str | os.PathLike):
        from gpudiff.shell_operands import shell_operand

        return shell_operand(os.fspath(value))
    if not isinstance(value, numbers.Complex) or (keeps_dtype and hasattr(value, "dtype")):
        return LocalOperand(label=label, value=value)
    if value.imag:
        number = complex(value)
        return NumberOperand(label=str(number), number=f"{number.real!r},{number.imag!r}")
    if not isinstance(value, numbers.Integral):
        text = repr(float(value.real))
    elif keeps_dtype and not -(2**63) <= int(value) < 2**64:
        raise Error(f"{label} does not fit 64 bits. Compare such integers with ==.")
    else:
        text = str(int(value))
    return NumberOperand(label=text, number=text)
