"""One command's way from words to the engine's result."""

from __future__ import annotations

import os
import re
import time
from typing import Sequence

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import ArrayRequest, CheckResult, Compare
from gpudiff_common.protocol.messages import R
from gpudiff_common.protocol.operands import (
    ArgumentOperand,
    CallOperand,
    CopyOperand,
    ExpressionOperand,
    FileOperand,
    NumberOperand,
    Operand,
    ProgramOperand,
    RecordingOperand,
    ReferenceOperand,
    SnapshotOperand,
    transform,
    walk,
)
from gpudiff_common.syntax.operands import parse_operand
from gpudiff_common.syntax.options import Parsed, Usage
from gpudiff_common.syntax.words import split_words

from . import casts, engine, observers, references, settings, snapshots
from .blame import suspects
from .buffer import Buffer
from .expressions import Expressions, is_member, is_type
from .launches.operands import LaunchOperands, untyped
from .program.access import Access
from .trace import good


class _BufferOperand(Operand):
    """An array of the program whose memory is yet to be located."""

    buffer: Buffer


class Job:
    """Lives for one stop of the program: what it learns of the program's memory is not kept."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._access = Access()
        self._expressions = Expressions(self._access.check_readable)
        self._warnings: list[str] = []
        self.launch = LaunchOperands()
        self.has_read_program = False  # For an extent, other than through arg:.

    def parse(self, usage: Usage, line: str) -> Parsed:
        """The settings stand in for options that are not given."""
        words, options = usage.parse(split_words(line, is_type), self._integer)
        return Parsed(words, settings.with_defaults(options))

    def operand(self, word: str) -> Operand:
        return parse_operand(word, self._integer)

    def _integer(self, text: str) -> int:
        text = self.launch.substitute(text)
        self.has_read_program |= bool(re.search(r"[^0-9+*/%()<>\s-]|(^|[^0-9)\s])\s*\*", text))
        return self._expressions.integer(text)

    def run(self, request: ArrayRequest[R]) -> R:
        interceptor = observers.interceptor()
        return interceptor.run(request, self._run) if interceptor else self._run(request)

    def _run(self, request: ArrayRequest[R]) -> R:
        self._warnings = list(request.warnings)
        options, sides = request.options, request.operands
        operands = transform(sides, lambda it: self._resolve(it, all(it is not side for side in sides)))
        _require_a_type(sides[:2], operands[:2])
        if any(isinstance(operand, (ReferenceOperand, CallOperand)) for operand in walk(operands)):
            options = options.replace(reference=references.path())
        with self._access as access:
            operands = self._locate(operands, options.sync)
            # At a watch's hit and under `gpudiff run`, the verdict is counted and not read.
            if observers.interceptor() or (isinstance(request, Compare) and observers.is_observed()):
                access.require_finished_work()
            located = request.replace(
                operands=operands,
                options=options,
                warnings=(*access.warnings, *self._warnings),
                notes=(*access.notes, *request.notes),
                started=self._started,
            )
            try:
                result = engine.run(located, access.serve)
            finally:
                references.show_output()
        if isinstance(request, Compare) and isinstance(result, CheckResult):
            suspects.remember(result.suspect, self._access.maps if result.suspect else None)
            observers.tell(result)
        return result

    def _resolve(self, operand: Operand, is_argument: bool) -> Operand:
        """Replaces the kinds of operand that only the debugger knows."""
        if isinstance(operand, FileOperand) and _may_be_member(operand) and is_member(operand.label):
            operand = operand.convert(ExpressionOperand)
        if isinstance(operand, ExpressionOperand):
            return self._evaluate(operand, is_argument)
        found = self._find(operand, is_argument)
        if isinstance(found, _BufferOperand):
            buffer, dtype = casts.to_program_type(found, found.buffer)
            return found.replace(buffer=buffer, as_dtype=dtype)
        return found.replace(as_dtype=casts.to_program_type(found, None)[1])

    def _find(self, operand: Operand, is_argument: bool) -> Operand:
        if isinstance(operand, ArgumentOperand):
            if operand.version == "good":
                return good.resolve(operand, self.launch)
            return _operand_for(operand, self.launch.resolve(operand, is_argument))
        if isinstance(operand, SnapshotOperand):
            kept = snapshots.find(operand.name)
            self._warnings += [f"when {operand.label} was taken, {warning}" for warning in kept.warnings]
            path = snapshots.path_of(kept.file)
            return operand.convert(CopyOperand, path=path, description=kept.description)
        if isinstance(operand, RecordingOperand):
            raise Error(f"{operand.label} is a recording, which only gpu-watch can follow, as EXPECTED.")
        return operand

    def _evaluate(self, operand: ExpressionOperand, is_argument: bool) -> Operand:
        def plainly(text: str, reinterpret: bool) -> Buffer | int | float:
            has_extent = operand.extent is not None
            return self._expressions.operand(
                text, has_extent=has_extent, reinterpret=reinterpret, by_value=is_argument
            )

        found, dtype = casts.evaluate(operand, plainly)
        return _operand_for(operand.replace(as_dtype=dtype), found)

    def _locate(self, operands: Sequence[Operand], sync: bool) -> tuple[Operand, ...]:
        """All at once, since each question to the helper is a call into the program."""
        buffers = [(it.label, it.buffer) for it in walk(operands) if isinstance(it, _BufferOperand)]
        descriptions = iter(self._access.locate(buffers, sync))

        def place(operand: Operand) -> Operand:
            if isinstance(operand, _BufferOperand):
                return operand.convert(ProgramOperand, description=next(descriptions))
            return operand

        return transform(operands, place)


def _require_a_type(given: Sequence[Operand], resolved: Sequence[Operand]) -> None:
    """An argument of unknown type takes that of the other side, if there is one."""
    arrays = [it for it in resolved if not isinstance(it, NumberOperand)]
    labels = [it.label for it in given if isinstance(it, ArgumentOperand)]
    is_untyped = [
        isinstance(it, _BufferOperand) and not (it.as_dtype or it.buffer.dtype or it.buffer.fields)
        for it in arrays
    ]
    if arrays and all(is_untyped) and arrays[0].label in labels:
        raise Error(untyped(arrays[0].label))


def _may_be_member(file: FileOperand) -> bool:
    """As `state.pt` may be."""
    return not file.by_magic and file.key is None and not os.path.lexists(file.path)


def _operand_for(operand: Operand, found: Buffer | int | float) -> Operand:
    if isinstance(found, Buffer):
        return operand.convert(_BufferOperand, buffer=found)
    return operand.convert(NumberOperand, number=repr(found + 0))
