"""One command's way from words to the engine's result."""

from __future__ import annotations

import time
from typing import Any

from gpudiff_common.errors import Error
from gpudiff_common.syntax.operands import Operand, parse_operand, reference_names, walk
from gpudiff_common.syntax.options import Parsed, Usage
from gpudiff_common.syntax.words import split_words

from . import engine, observers, references, settings, snapshots
from .bridge import Head
from .buffer import Buffer
from .expressions import Expressions, is_type
from .pairing import Pairing
from .program.access import Access


class Job:
    """Lives for one stop of the program: what it learns of the program's memory is not kept."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._access = Access()
        self._expressions = Expressions(self._access.check_readable)

    def parse(self, usage: Usage, line: str) -> Parsed:
        return usage.parse(split_words(line, is_type), self._expressions.integer)

    def operand(self, word: str) -> Operand:
        return parse_operand(word, self._expressions.integer)

    def run(self, request: Head) -> Head:
        pairing, names = Pairing.current, reference_names(request["operands"])
        if not pairing:
            return self._run(request, [])
        try:
            checks = [pairing.meet(name) for name in names]
            result = self._run(request, sorted(set(filter(None, checks))))
        except BaseException as fault:
            pairing.note_fault(names, fault)
            raise
        if request["op"] == "compare":
            pairing.note(names, result)
        return result

    def _run(self, request: Head, notes: list[str]) -> Head:
        options = request["options"] = settings.with_defaults(request["options"])
        warnings: list[str] = list(request.get("warnings", ()))
        in_program: list[tuple[Operand, Buffer]] = []
        for side in request["operands"]:
            for operand in walk(side):
                if operand["kind"] == "expression":
                    in_program += self._evaluate(operand, is_argument=operand is not side)
                elif operand["kind"] == "snapshot" and "path" not in operand:
                    snapshot = snapshots.find(operand["name"])
                    operand.update(path=snapshots.path_of(snapshot.file), description=snapshot.description)
                    warnings += [
                        f"when {operand['label']} was taken, {warning}" for warning in snapshot.warnings
                    ]
                elif operand["kind"] in ("ref", "call"):
                    options["reference"] = references.path()
                elif operand["kind"] == "run":
                    raise Error(
                        f"{operand['label']} is a recording, which only gpu-watch can follow, as EXPECTED."
                    )
        with self._access as access:
            labelled = [(operand["label"], buffer) for operand, buffer in in_program]
            for (operand, _), place in zip(in_program, access.locate(labelled, not options["no_sync"])):
                operand.update(place)
            request.update(
                warnings=access.warnings + warnings, notes=access.notes + notes, started=self._started
            )
            try:
                result = engine.run(request, access.serve)
            finally:
                references.show_output()
        if request["op"] == "compare":
            observers.tell(result)
        return result

    def _evaluate(self, operand: dict[str, Any], is_argument: bool) -> list[tuple[Operand, Buffer]]:
        found = self._expressions.operand(
            operand["label"],
            has_extent="extent" in operand,
            reinterpret=bool(operand.get("as_dtype")),
            by_value=is_argument,
        )
        if not isinstance(found, Buffer):
            operand.update(kind="number", number=repr(found + 0))
            return []
        operand.update(found._asdict(), kind="program")
        return [(operand, found)]
