"""Describes a check that has just matched, so that the program can make it by itself at later launches.

native/inferior/launches/local_check.cpp reads the description.
"""

from __future__ import annotations

import tempfile
from typing import IO, Any, Iterable

from gpudiff_common.protocol.arrays import Description, View
from gpudiff_common.protocol.jobs import ArrayRequest, PlacedFile, PlaceFile
from gpudiff_common.protocol.operands import (
    ArgumentOperand,
    FileOperand,
    NumberOperand,
    Operand,
    SnapshotOperand,
)

from .. import casts, engine, snapshots
from ..buffer import Buffer
from ..job import Job


class LocalForm:
    """One for each watch. It holds the decoded copies of files that cannot be read in place."""

    def __init__(self) -> None:
        self._copies: dict[Operand, IO[bytes]] = {}

    def describe(
        self, job: Job, request: ArrayRequest[Any], later_paths: Iterable[tuple[int, str]] = ()
    ) -> dict[str, Any] | None:
        """None if the check needs the debugger. `later_paths` are a recording's files, by hit."""
        kinds = (FileOperand, NumberOperand, SnapshotOperand)
        is_local = [isinstance(it, kinds) or _is_of_launch(it) for it in request.operands]
        if job.has_read_program or len(request.operands) > 2 or not all(is_local):
            return None
        sources: dict[int, dict[str, Any]] = {}
        dtype = None
        # Text and raw files come last, since they are read in the other side's dtype.
        for index, operand in sorted(
            enumerate(request.operands), key=lambda it: isinstance(it[1], FileOperand)
        ):
            operand, description, source = self._source(job, operand, dtype)
            dtype = operand.as_dtype or description.dtype
            sources[index] = {
                **source,
                "view": operand.convert(View).as_json(),
                "description": description.as_json(),
            }
        if later_paths:
            sources[1]["later_paths"] = list(later_paths)
        options = request.options.replace(show=0, findings=False, map=False, plot=None)
        return {
            "operands": [sources[index] for index in sorted(sources)],
            "options": options.as_json(),
            "fixed": sorted(job.launch.values_read),
        }

    def _source(
        self, job: Job, operand: Operand, dtype: str | None
    ) -> tuple[Operand, Description, dict[str, Any]]:
        """Gives the operand with its cast resolved."""
        found = job.launch.as_launched(operand) if isinstance(operand, ArgumentOperand) else None
        buffer, cast = casts.to_program_type(operand, found if isinstance(found, Buffer) else None)
        operand = operand.replace(as_dtype=cast)
        if buffer and isinstance(operand, ArgumentOperand):
            place = {
                "pointer_at": job.launch.pointer_offset(operand),
                "is_before": operand.version == "before",
            }
            return operand, buffer.description(), place
        if isinstance(operand, SnapshotOperand):
            kept = snapshots.find(operand.name)
            return operand, kept.description, {"path": snapshots.path_of(kept.file)}
        if isinstance(operand, FileOperand):
            placed = self._place(operand, dtype)
            return operand, placed.description, {"path": placed.path, "origin": operand.path}
        number = operand.number if isinstance(operand, NumberOperand) else repr(found).lower()
        return operand, Description(), {"number": number}

    def _place(self, operand: FileOperand, dtype: str | None) -> PlacedFile:
        key = operand.replace(path="", extent=None, label=f"{operand.label} {dtype}")
        if key not in self._copies:
            self._copies[key] = tempfile.TemporaryFile()  # noqa: SIM115
        return engine.run(PlaceFile(file=operand, dtype=dtype, spare=snapshots.path_of(self._copies[key])))


def _is_of_launch(operand: Operand) -> bool:
    return isinstance(operand, ArgumentOperand) and operand.version != "good"
