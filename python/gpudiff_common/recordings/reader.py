"""Reads a recording, a hit at a time: memory does not grow with its length."""

from __future__ import annotations

import copy
import itertools
import json
import os
import re
from typing import Any, Iterator, NamedTuple

from .. import ranks
from ..errors import Error
from ..protocol.arrays import Description
from ..protocol.jobs import RecordedArray
from ..protocol.operands import CopyOperand, FileOperand, Operand
from ..protocol.records import decode
from . import ARRAYS, FORMAT, HITS, MANIFEST, VERSION

_ARRAY = re.compile(r"[0-9a-f]{64}\.npy")
_LONGEST_LINE = 1 << 20


class Hit(NamedTuple):
    watch: str
    number: int
    path: str
    shape: tuple[int, ...]
    # Only for structs of mixed dtypes, which are stored as bytes.
    struct: Description | None
    warnings: tuple[str, ...]

    def operand(self, recording: Operand) -> Operand:
        """This hit's array, in place of the whole recording."""
        if self.struct:
            return recording.convert(CopyOperand, path=self.path, description=self.struct)
        return recording.convert(FileOperand, path=self.path)

    def warnings_about(self, label: str) -> list[str]:
        return [f"when {label} was recorded, {warning}" for warning in self.warnings]


def manifest_of(path: str) -> dict[str, Any] | None:
    """None for a folder that is no recording, whatever other manifest it may hold."""
    file_path = os.path.join(path, MANIFEST)
    if not os.path.isfile(file_path):
        return None
    try:
        with open(file_path, "rb") as file:
            manifest = json.loads(file.read(_LONGEST_LINE))
    except (ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value.isprintable()


class Recording:
    def __init__(self, path: str) -> None:
        self.path = path
        manifest = manifest_of(path)
        if manifest is None:
            present = ranks.inside(path)
            if present:
                raise Error(
                    f"{path} holds one recording for each rank. Use the same launcher, or name one of them: "
                    f"{os.path.join(path, ranks.name(present[0]))}"
                )
            fault = f"it has no valid {MANIFEST}" if os.path.isdir(path) else "there is no such folder"
            raise Error(f"{path} is not a recording: {fault}. Make one with `gpu-watch ... --record DIR`.")
        if manifest.get("version") != VERSION:
            raise Error(
                f"{path} is a recording of version {manifest.get('version')!r}, and this gpudiff reads "
                f"version {VERSION}. Upgrade gpudiff."
            )
        totals = manifest.get("totals")
        pairs = totals.items() if isinstance(totals, dict) else ()
        # The hits of each watch in a run that came to its end, with those that were skipped.
        self.totals: dict[str, int] = {watch: hits for watch, hits in pairs if type(hits) is int}

    def hits(self, watch: str | None = None) -> Iterator[Hit]:
        """In the order in which they happened."""
        path = os.path.join(self.path, HITS)
        if not os.path.isfile(path):
            raise Error(f"{path} is missing. Copy the whole recording again.")
        with open(path, "rb") as file:
            for line_number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
                if not line.endswith(b"\n") and len(line) < _LONGEST_LINE:
                    return  # A crash or a full disk cut it.
                hit = self._parse(line)
                if hit is None:
                    raise Error(f"line {line_number} of {path} is damaged. Record or copy it again.")
                if watch in (None, hit.watch):
                    yield hit

    def _parse(self, line: bytes) -> Hit | None:
        try:
            entry = json.loads(line)
            watch, number, stored = entry["watch"], entry["hit"], decode(RecordedArray, entry)
        except (Error, ValueError, KeyError, TypeError, RecursionError):
            return None
        has_texts = all(map(_is_text, [watch, *stored.warnings]))
        if not (_ARRAY.fullmatch(stored.array) and type(number) is int and has_texts):
            return None
        path = os.path.join(self.path, ARRAYS, stored.array)
        return Hit(watch, number, path, stored.shape, stored.struct, stored.warnings)

    def last_hits(self) -> dict[str, int]:
        """By the name of each watch."""
        return {hit.watch: hit.number for hit in self.hits()}


class Cursor:
    """Follows one watch of a recording."""

    def __init__(self, recording: Recording, watch: str) -> None:
        (self._hits,) = itertools.tee(recording.hits(watch), 1)
        self._ahead = next(self._hits, None)

    def seek(self, number: int) -> Hit | None:
        """The first hit with this number or a later one. It never goes back."""
        while self._ahead and self._ahead.number < number:
            self._ahead = next(self._hits, None)
        return self._ahead

    def after(self, count: int) -> Iterator[Hit]:
        """Those that follow the one that was last found. The cursor stays where it is."""
        return itertools.islice(copy.copy(self._hits), count)
