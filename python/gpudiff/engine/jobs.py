"""What the commands do, for the engine, the shell and the Python API alike."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from gpudiff import _core
from gpudiff.engine.reading import pieces
from gpudiff.engine.session import Session
from gpudiff.engine.sources import Sources
from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import Element
from gpudiff_common.protocol.jobs import (
    ArrayRequest,
    CheckFinite,
    CheckResult,
    Compare,
    Dump,
    FindElement,
    Output,
    PlacedFile,
    PlaceFile,
    Print,
    SnapshotResult,
    TakeSnapshot,
)
from gpudiff_common.protocol.operands import CallOperand, FileOperand, Operand, ProgramOperand
from gpudiff_common.protocol.options import Options


@contextmanager
def _sources(request: ArrayRequest[Any], session: Session | None) -> Iterator[Sources]:
    with Sources(request.options, session) as sources:
        try:
            yield sources
        except Error as error:
            # How a file was read is often why the sizes differ.
            error.args = ("\n".join([str(error), *(f"note: {warning}" for warning in sources.warnings)]),)
            raise
        sources.warnings[:0] = request.warnings


def _output(text: str, report: dict[str, Any], warnings: list[str]) -> Output:
    return Output(
        text="\n".join([text, *(f"  warning: {warning}" for warning in warnings)]),
        report=report | {"warnings": warnings},
        warnings=tuple(warnings),
    )


def compare(request: Compare, session: Session | None = None) -> CheckResult:
    options = request.options
    call = request.operands[1] if isinstance(request.operands[1], CallOperand) else None
    if options.explain and not call:
        raise Error("--explain calls the reference's function again, so EXPECTED must be a ref:FUNC(...).")
    with _sources(request, session) as sources:
        plot = None
        if options.plot:
            from gpudiff.engine.plotting import Plot

            plot = Plot(options.plot, options.force)
        actual, expected = sources.open_together(request.operands[:2])
        rounded_texts = [file.precision for file in sources.files if file.precision]
        truth = [_open_truth(sources, it, actual.dtype or expected.dtype) for it in request.operands[2:]]
        saved = None
        if options.save:
            from gpudiff.engine.saving import SavedMismatches

            saved = sources.enter_context(SavedMismatches(options.save, options.force))
        report = _core.compare(actual, expected, options, saved.add if saved else None, *truth)
        if call and report.mismatches and options.explain:
            from gpudiff.engine.experiments import Search

            search = Search(actual, call, options, partial(Sources, options, session))
            search.explain(expected, report, wants_truth=not truth)
        elif call and report.mismatches and options.findings and _names_no_cause(report):
            report.hints = [
                f"--explain calls {call.name} again with likely slips, to find one that gives actual"
            ]
        in_program = [side for side in (0, 1) if isinstance(request.operands[side], ProgramOperand)]
        suspect = (
            report.first_suspect([actual, expected, *truth], options, in_program[0]) if in_program else None
        )
        if saved:
            saved.write(json.loads(report.json()))
        if report.mismatches:
            sources.warnings += filter(None, (text.warning(report.forgives) for text in rounded_texts))
    report.warnings = sources.warnings + report.warnings
    report.notes = [*request.notes, *report.notes]
    waited = None if request.started is None else (time.monotonic() - request.started) * 1000
    if plot:
        report.warnings += plot.write(json.loads(report.picture()), json.loads(report.json()))
    return CheckResult(
        text=report.text(waited),
        report=json.loads(report.json()),
        warnings=tuple(report.warnings),
        mismatches=report.mismatches,
        first=-1 if report.first_flat is None else report.first_flat,
        suspect=suspect,
    )


def _names_no_cause(report: _core.Report) -> bool:
    return all(it["kind"] in ("outliers", "profile") for it in json.loads(report.json())["findings"])


def _open_truth(sources: Sources, operand: Operand, dtype: str | None) -> _core.Operand:
    """Text keeps all its digits: read in the sides' `dtype`, it would be no more precise than they are."""
    if isinstance(operand, FileOperand):
        from gpudiff import formats

        if formats.is_text(operand.path, operand.by_magic):
            return sources.open(operand)
    return sources.open(operand, dtype)


def _survey(request: ArrayRequest[Any], session: Session | None) -> tuple[_core.Printout, Output]:
    with _sources(request, session) as sources:
        printout = sources.contents(request.operands[0], request.options).print(request.options)
    return printout, _output(printout.text, json.loads(printout.json), sources.warnings)


def print_array(request: Print, session: Session | None = None) -> Output:
    return _survey(request, session)[1]


def check_finite(request: CheckFinite, session: Session | None = None) -> CheckResult:
    printout, output = _survey(request, session)
    found = printout.nonfinite
    headline = (
        f"NOT FINITE  {found.count:,} NaN or Inf, the first at {found.first}    " if found.count else ""
    )
    return CheckResult(
        text=headline + output.text,
        report=output.report,
        warnings=output.warnings,
        mismatches=found.count,
        first=found.first_flat if found.count else -1,
    )


def find_element(request: FindElement, session: Session) -> Element:
    with _sources(request, session) as sources:
        return sources.contents(request.operands[0], request.options).element(request.index)


def dump(request: Dump, session: Session | None = None) -> Output:
    from gpudiff import formats

    with _sources(request, session) as sources:
        items = []
        for name, operand in zip(request.names, request.operands, strict=True):
            contents = sources.contents(operand, request.options)
            for column, (field, dtype, shape) in enumerate(contents.columns):
                chunks = pieces(partial(contents.reader, column))
                sources.callback(chunks.close)
                items.append(formats.Item(f"{name}.{field}" if field else name, dtype, tuple(shape), chunks))
        formats.write(request.path, items, force=request.options.force)
    listed = ", ".join(f"{item.name} {item.dtype} {item.shape}" for item in items)
    arrays = [{"name": item.name, "dtype": item.dtype, "shape": item.shape} for item in items]
    report = {"path": request.path, "arrays": arrays}
    return _output(f"Wrote {request.path}: {listed}", report, sources.warnings)


def place_file(request: PlaceFile, session: Session | None = None) -> PlacedFile:
    with Sources(Options(), session) as sources:
        descriptor, description = sources.describe_file(request.file, request.dtype)
        try:
            if os.path.samestat(os.fstat(descriptor), os.stat(request.file.path)):
                return PlacedFile(path=request.file.path, description=description)
            shutil.copyfile(f"/proc/self/fd/{descriptor}", request.spare)
        except OSError as error:
            raise Error(f"cannot keep a copy of {request.file.label}: {error.strerror}.") from None
    return PlacedFile(path=request.spare, description=description)


def snapshot(request: TakeSnapshot, session: Session | None = None) -> SnapshotResult:
    with _sources(request, session) as sources:
        contents = sources.contents(request.operands[0], request.options)
        try:
            with open(request.path, "r+b") as file:
                size = sum(map(file.write, pieces(contents.storage_reader)))
        except OSError as error:
            raise Error(
                f"cannot keep the snapshot: {error.strerror}. Free some space, or set TMPDIR."
            ) from None
    copy = contents.describe_copy()
    text = f"Kept snap:{request.name}: {copy.dtype or 'struct'} {copy.shape}, {size:,} bytes"
    output = _output(text, {"name": request.name, **copy.as_json()}, sources.warnings)
    return SnapshotResult(text=output.text, report=output.report, warnings=output.warnings, description=copy)
