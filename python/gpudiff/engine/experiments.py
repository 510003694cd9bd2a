"""`--explain`: calls a reference's function again with likely slips, to find the one that gives ACTUAL."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from gpudiff import _core
from gpudiff.dtypes import to_numpy
from gpudiff.engine import slips
from gpudiff.engine.reading import pieces
from gpudiff.engine.slips import Changes, Dimension, Input, Slip
from gpudiff.engine.sources import Sources
from gpudiff_common.errors import Error, PeerLost
from gpudiff_common.protocol.operands import CallOperand, LocalOperand, NumberOperand, Operand
from gpudiff_common.protocol.options import Options

MOST_CALLS = 100
MOST_SECONDS = 20
MOST_INPUT_BYTES = 2**30
# A slip must make the error this many times smaller. Any change to the inputs changes the rounding a little.
_LEAST_GAIN = 4


class Outcome(NamedTuple):
    error: float  # Relative L2, against ACTUAL.
    agreement: str  # "match", or the nature of what is left.


class _Finished(Exception):
    """A slip reproduces ACTUAL, or a limit is reached."""


class Search:
    def __init__(
        self, actual: _core.Operand, call: CallOperand, options: Options, open_sources: Callable[[], Sources]
    ) -> None:
        self._actual = actual
        self._call = call
        self._options = options.replace(
            show=0, findings=True, map=False, plot=None, truth_factor=None, ignore_rounding=False
        )
        self._open_sources = open_sources
        self._started = time.monotonic()
        self._longest = 0.0
        self._calls = 0
        self._limit = ""
        self._best: tuple[Slip, Outcome] | None = None
        self._error = math.inf
        self._inputs: list[Input] = []

    def explain(self, expected: _core.Operand, report: _core.Report, wants_truth: bool) -> None:
        """Adds what it finds to the report."""
        try:
            self._inputs = self._read_inputs()
            start = self._measure(expected)
            self._error = start.error
            if wants_truth:
                self._add_truth(expected, report)
            self._try_all(start.agreement != "bug")
        except _Finished:
            pass
        except Error as error:
            self._limit = f"; it stopped: {error}"
        self._conclude(report)

    def _read_inputs(self) -> list[Input]:
        inputs = []
        size = 0
        with self._open_sources() as sources:
            for position, operand in enumerate(self._call.arguments):
                if isinstance(operand, NumberOperand):
                    is_whole = operand.number.lstrip("+-").isdigit()
                    inputs.append(Input(operand.label, (int if is_whole else float)(operand.number)))
                    continue
                contents = sources.contents(operand, Options())
                copy = contents.describe_copy()
                if copy.dtype is None:
                    raise Error(f"{operand.label} holds structs, which it cannot alter.")
                size += math.prod(copy.shape or ()) * to_numpy(copy.dtype).itemsize
                if size > MOST_INPUT_BYTES:
                    raise Error("the inputs have over 1 GiB. Try a smaller problem.")
                data = bytearray()
                for piece in pieces(contents.storage_reader):
                    data += piece
                array = np.frombuffer(data, to_numpy(copy.dtype)).reshape(copy.shape or ())
                words = self._call.extent_words
                inputs.append(Input(operand.label, array, words[position] if words else ()))
        return inputs

    @contextmanager
    def _result(self, changes: Changes, call: CallOperand) -> Iterator[_core.Operand]:
        began = time.monotonic()
        spent = began - self._started
        if self._calls == MOST_CALLS or spent + self._longest > MOST_SECONDS:
            self._limit = "; it stopped at its limit of " + (
                f"{MOST_CALLS} calls" if self._calls == MOST_CALLS else f"{MOST_SECONDS} s"
            )
            raise _Finished
        _core.report_progress(max(self._calls / MOST_CALLS, spent / MOST_SECONDS))
        self._calls += 1
        arguments: list[Operand] = []
        for position, (label, given, _) in enumerate(self._inputs):
            value = changes.get(position, given)
            is_array = isinstance(value, np.ndarray)
            arguments.append(
                LocalOperand(label=label, value=value) if is_array else NumberOperand(number=repr(value))
            )
        try:
            with self._open_sources() as sources:
                yield sources.open(call.replace(arguments=tuple(arguments)))
        finally:
            self._longest = max(self._longest, time.monotonic() - began)

    def _measure(self, expected: _core.Operand) -> Outcome:
        report = json.loads(_core.compare(self._actual, expected, self._options, None).json())
        if report["match"]:
            return Outcome(0, "match")
        error = (report["error"] or {}).get("relative_l2")
        return Outcome(math.inf if error is None else error, report["nature"])

    def _add_truth(self, expected: _core.Operand, report: _core.Report) -> None:
        if not (changes := slips.in_float64(self._inputs)):
            return
        call = self._call.replace(label=f"{self._call.name} in float64", as_dtype=None)
        with _unless_refused(), self._result(changes, call) as truth:
            if truth.dtype == "float64" != expected.dtype:
                options = self._options.replace(findings=False)
                report.take_truth(_core.compare(self._actual, expected, options, None, truth))

    def _try(self, slip: Slip) -> float | None:
        """The error that is left. None if the function refuses such inputs, or gives another shape."""
        with _unless_refused():
            with self._result(slip.changes(), self._call) as result:
                outcome = self._measure(result)
            if _LEAST_GAIN * outcome.error < self._error:
                is_reproduced = outcome.agreement in ("match", "rounding")
                if is_reproduced or not self._best or outcome.error < self._best[1].error:
                    self._best = slip, outcome
                if is_reproduced:
                    raise _Finished
            return outcome.error
        return None

    def _try_all(self, may_be_rounding: bool) -> None:
        precisions = list(slips.lower_precisions(self._inputs))
        for slip in precisions if may_be_rounding else ():
            self._try(slip)
        cuts = [it for it in slips.dimensions(self._inputs, is_cut=True)[:24] if self._follow(it)]
        for slip in slips.mix_ups(self._inputs):
            self._try(slip)
        for cut in cuts:
            self._follow(cut._replace(is_tail=False))
        for slip in () if may_be_rounding else precisions:
            self._try(slip)
        for masked in slips.dimensions(self._inputs, is_cut=False):
            self._follow(masked)
        # A result of few elements does not show which way the error falls.
        for cut in cuts:
            for lost in cut.likely_losses():
                self._try(cut.without(lost))

    def _follow(self, dimension: Dimension) -> bool:
        """Drops one index, then as many as the gain suggests. Gives whether the function takes that."""
        left: dict[int, float] = {}  # The share of the error that each loss leaves.
        lost: int | None = 1
        while lost and (error := self._try(dimension.without(lost))) is not None:
            left[lost] = error / self._error if 0 < self._error < math.inf else 1
            lost = _next_loss(dimension, left) if min(left.values()) < 1 and len(left) < 10 else None
        return bool(left)

    def _conclude(self, report: _core.Report) -> None:
        name = self._call.name
        if not self._best:
            report.hints = [
                f"--explain found no slip that gives actual, in {self._calls} calls of {name}{self._limit}"
            ]
            return
        slip, (error, agreement) = self._best
        is_reproduced = agreement in ("match", "rounding")
        text = f"matches {name} with {slip.words}" + ("" if agreement == "match" else ", but for rounding")
        if not is_reproduced:
            errors = f"a relative error of {error:.2g}, not {self._error:.2g}"
            text = f"is closer to {name} with {slip.words}: {errors}"
        report.add_experiment(slip.name, text, is_reproduced)


def _next_loss(dimension: Dimension, left: dict[int, float]) -> int | None:
    """The untried loss that best fits the errors so far.

    The error grows with the number of wrong terms: in proportion if they have one sign, else as its root.
    """

    def misfit(loss: int) -> float:
        return min(
            sum((share**power - abs(tried - loss) / loss) ** 2 for tried, share in left.items())
            for power in (2, 1)
        )

    best = min(left, key=left.__getitem__)
    guesses = [round(best / (1 + sign * left[best] ** power)) for power in (2, 1) for sign in (-1, 1)]
    if len(left) == 1:
        # One term is a rough measure, so a whole tile that is near goes first.
        guess = min(guesses[0], dimension.extent - 1)
        near = [it for it in dimension.likely_losses() if 0.6 < it / guess < 1.6]
        guesses = [min(near, key=lambda it: abs(it - guess), default=guess)]
    else:
        guesses += [best - 1, best + 1]
        guesses += [it for it in dimension.likely_losses() if 0.9 < it / best < 1.1]
    untried = [it for it in guesses if 1 < it < dimension.extent and it not in left]
    return min(untried, key=misfit, default=None)


@contextmanager
def _unless_refused() -> Iterator[None]:
    """Many slips give inputs that the function cannot take."""
    try:
        yield
    except PeerLost:
        raise
    except Error:
        pass
