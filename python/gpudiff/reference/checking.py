"""gpudiff.check: this side of lockstep."""

import os
import sys
from types import FrameType

from gpudiff import _core, arrays
from gpudiff.reference import publishing
from gpudiff.report import Report
from gpudiff_common.errors import Error
from gpudiff_common.protocol.lockstep import Outcome


class Verdict:
    """What a check came to. Prints as its reports, and is true on a match."""

    def __init__(self, native: _core.Verdict) -> None:
        self._native = native
        self.match = native.passed()
        self.number = native.number
        self.mismatches = native.mismatches()

    @property
    def reports(self) -> dict[str, Report]:
        """Of the arrays that were compared."""
        outcomes: list[Outcome] = self._native.outcomes
        return {it.name: Report(it.text, it.report) for it in outcomes if it.report}

    def to_json(self) -> str:
        return self._native.json()

    def __bool__(self) -> bool:
        return self.match

    def __repr__(self) -> str:
        return self._native.text()


def check(**values: object) -> Verdict:
    """Waits until the other side has compared these arrays with its own of the same names.

    The other side is a `gpudiff::check` in a C++ program, or a `gpu-watch` on `ref:NAME`. If the check fails,
    this prints the report and enters breakpoint(). It raises Error if the other side has ended.
    """
    __tracebackhide__ = True
    if not values:
        raise Error("check() needs arrays by name, as in gpudiff.check(u=u).")
    on_mismatch = _core.on_mismatch()
    described = {name: _describe(name, value) for name, value in values.items()}
    caller = sys._getframe(1)
    place = f"{os.path.basename(caller.f_code.co_filename)}:{caller.f_lineno}"
    offered = [(name, array.description, array.on_device) for name, array in described.items()]
    reference = publishing.current(checking=True)
    verdict = Verdict(reference.check(offered, described, place))
    if not verdict and on_mismatch == "abort":
        raise AssertionError(f"check {verdict.number:,} failed; its report is above.")
    if not verdict and on_mismatch == "stop" and not reference.script:
        _stop_in(caller)
    return verdict


def _describe(name: str, value: object) -> arrays.Described:
    try:
        return arrays.describe(value)
    except Error as error:
        raise Error(f"cannot check {name}: {error}") from None


def _stop_in(caller: FrameType) -> None:
    if sys.breakpointhook is not sys.__breakpointhook__ or os.environ.get("PYTHONBREAKPOINT"):
        breakpoint()
    elif _has_input():
        import pdb

        # What breakpoint() would do if the caller had written it.
        pdb.Pdb().set_trace(caller)


def _has_input() -> bool:
    """Without any, as in a batch job, pdb would end the script."""
    try:
        return not os.path.samestat(os.fstat(sys.stdin.fileno()), os.stat(os.devnull))
    except (AttributeError, OSError, ValueError):
        return False
