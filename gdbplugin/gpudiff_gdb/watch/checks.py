"""The checks of one array: against an operand, against a recording, into a recording, and for NaN and Inf."""

from __future__ import annotations

import itertools
import os
from typing import Any, ClassVar

import gdb

from gpudiff_common import ranks
from gpudiff_common.errors import Error
from gpudiff_common.protocol import jobs
from gpudiff_common.protocol.messages import R
from gpudiff_common.protocol.operands import FileOperand, Operand, RecordingOperand, reference_names
from gpudiff_common.recordings.reader import Cursor, Hit, Recording, manifest_of
from gpudiff_common.recordings.writer import Writer, check_free
from gpudiff_common.syntax import requests
from gpudiff_common.syntax.options import nearest
from gpudiff_common.syntax.watches import WATCH, operands_among

from .. import observers
from ..job import Job
from .counter import run_of
from .local import LocalForm
from .verdict import Check, Verdict, of_result

_OUTPUTS = ("save", "plot")
# How many hits of a recording the program is told of at once.
_HITS_AHEAD = 500


class Line:
    """The command as it was typed. It is parsed again at each hit, since extents may change."""

    def __init__(self, text: str, options: dict[str, Any], operands: list[Operand]) -> None:
        self._text = text
        self.options = options
        self.operands = operands

    def at_this_stop(self) -> tuple[Job, list[Operand], dict[str, Any]]:
        job = Job()
        words, options = job.parse(WATCH, self._text)
        operands = [job.operand(word) for word in operands_among(words, options)]
        # A path means what it meant when the watch was set, whatever `cd` came since.
        for index, first in enumerate(self.operands):
            if isinstance(first, (FileOperand, RecordingOperand)):
                operands[index] = operands[index].replace(path=first.path)
        return job, operands, options

    def request_on_actual(
        self, kind: type[jobs.ArrayRequest[R]], **fields: Any
    ) -> tuple[Job, jobs.ArrayRequest[R]]:
        job, (operand,), options = self.at_this_stop()
        operands = (requests.read_as(operand, options),)
        return job, kind(operands=operands, options=requests.options_of(options), **fields)

    def run_on_actual(self, kind: type[jobs.ArrayRequest[R]], **fields: Any) -> R:
        job, request = self.request_on_actual(kind, **fields)
        return job.run(request)


class _OfLine(Check):
    def __init__(self, line: Line) -> None:
        self._line = line
        self._local = LocalForm()

    def reference_names(self, skipping: bool) -> list[str]:
        return reference_names(self._line.operands)


class Compare(_OfLine):
    def __init__(self, line: Line) -> None:
        super().__init__(line)
        self._files = {key: ranks.own_file(line.options[key]) for key in _OUTPUTS if key in line.options}
        self._has_written = False
        for path in self._files.values():
            if os.path.lexists(path) and not line.options.get("force"):
                raise Error(f"{path} exists. Add --force to replace it.")

    def at_hit(self, number: int) -> Verdict:
        return self._judge(None)

    def local_form(self, number: int) -> dict[str, Any] | None:
        job, sides, options = self._line.at_this_stop()
        return self._local.describe(job, requests.comparison(sides, options, job.operand))

    def end_run(self) -> None:
        self._has_written = False

    def _judge(self, hit: Hit | None) -> Verdict:
        """Files are written for each mismatch that stops the program, or else for the first."""
        files = {} if self._has_written and self._line.options.get("keep_going") else self._files
        result = self._compare(hit, {})
        if result.mismatches and files:
            self._has_written = True
            result = self._compare(hit, files)
        return of_result(result)

    def _compare(self, hit: Hit | None, files: dict[str, str]) -> jobs.CheckResult:
        job, sides, options = self._line.at_this_stop()
        warnings = hit.warnings_about(sides[1].label) if hit else []
        if hit:
            sides[1] = hit.operand(sides[1])
        options = {key: value for key, value in options.items() if key not in _OUTPUTS}
        options.update(files, force=True)
        # The watch keeps its own score.
        with observers.observing(lambda _: None):
            return job.run(requests.comparison(sides, options, job.operand).replace(warnings=tuple(warnings)))


def recording_to_read(path: str) -> str:
    """A recording that was made without a launcher serves every rank."""
    own = ranks.own_folder(path)
    return own if os.path.isdir(own) or manifest_of(path) is None else path


class Replay(Compare):
    depends_on_order = True

    def __init__(self, line: Line, name: str, folder: str) -> None:
        super().__init__(line)
        self._name, self._folder, self._label = name, folder, line.operands[1].label
        self._cursors: dict[int, Cursor] = {}  # By run.
        self._sought: dict[int, int] = {}
        self._hit: Hit | None = None
        self._last = 0
        self._total: int | None = None
        self._open()

    def _open(self) -> Cursor:
        recording = Recording(self._folder)
        last_hits = recording.last_hits()
        if self._name not in last_hits:
            raise Error(
                f"{self._label} has no watch named '{self._name}'.{nearest(self._name, last_hits)} It has: "
                f"{', '.join(last_hits) or 'no hits at all'}. Choose one with --name."
            )
        self._last, self._total = last_hits[self._name], recording.totals.get(self._name)
        return Cursor(recording, self._name)

    def at_hit(self, number: int) -> Verdict:
        own_run = run_of(gdb.selected_inferior())
        if own_run not in self._cursors or number <= self._sought.get(own_run, 0):
            self._cursors[own_run] = self._open()
        self._sought[own_run] = number
        hit = self._cursors[own_run].seek(number)
        if hit is None:
            return Verdict(
                "mismatch", f"MISMATCH  more hits than recorded: {self._label} ends at hit {self._last:,}"
            )
        if hit.number != number:
            raise Error(
                f"{self._label} lacks hit {number:,}; its next is {hit.number:,}. Use the --every and the "
                "ignore count that it was recorded with."
            )
        self._hit = hit
        return self._judge(hit)

    def local_form(self, number: int) -> dict[str, Any] | None:
        assert self._hit
        cursor = self._cursors[run_of(gdb.selected_inferior())]
        # The warnings of a hit must reach the summary.
        later = itertools.takewhile(lambda hit: not hit.warnings, cursor.after(_HITS_AHEAD))
        paths = [(hit.number, hit.path) for hit in later]
        if not paths:
            return None
        job, sides, options = self._line.at_this_stop()
        sides[1] = self._hit.operand(sides[1])
        return self._local.describe(job, requests.comparison(sides, options, job.operand), paths)

    def at_exit(self, hits: int) -> str | None:
        end = self._total or self._last
        if hits < end:
            return f"fewer hits than recorded: {self._label} goes on to hit {end:,}"
        if self._total and hits > end:
            return f"more hits than recorded: {self._label} ends at hit {end:,}"
        return None

    def end_run(self) -> None:
        super().end_run()
        self._cursors.clear()


class Record(_OfLine):
    depends_on_order = True
    _writers: ClassVar[dict[str, Writer]] = {}

    def __init__(self, line: Line, name: str, folder: str) -> None:
        super().__init__(line)
        self._name, self._folder = name, folder
        self._force = bool(line.options.get("force"))
        self._run: int | None = None
        self._has_refused = False
        if folder not in self._writers:
            check_free(folder, self._force)

    def at_hit(self, number: int) -> Verdict:
        own_run = run_of(gdb.selected_inferior())
        self._run = self._run or own_run
        if own_run != self._run:
            self._has_refused = True  # Its hits must not pass for the total.
            raise Error(
                f"{self._folder} is recording inferior {self._run}, and holds one run. Record each by itself."
            )
        if self._folder not in self._writers:
            # An old recording goes only once the watch has shown that it can read its array.
            if manifest_of(self._folder):
                self._line.run_on_actual(jobs.Print)
            self._writers[self._folder] = Writer(self._folder, self._force)
        writer = self._writers[self._folder]
        stored = self._line.run_on_actual(jobs.RecordArray, folder=writer.arrays)
        writer.append(self._name, number, stored)
        return Verdict("recorded", warnings=stored.warnings)

    def at_exit(self, hits: int) -> str | None:
        if self._folder in self._writers and not self._has_refused:
            self._writers[self._folder].note_total(self._name, hits)
        return None

    def end_run(self) -> None:
        self._run, self._has_refused = None, False
        if self._folder in self._writers:
            self._writers.pop(self._folder).close()


class Finite(_OfLine):
    def at_hit(self, number: int) -> Verdict:
        return of_result(self._line.run_on_actual(jobs.CheckFinite))

    def local_form(self, number: int) -> dict[str, Any] | None:
        return self._local.describe(*self._line.request_on_actual(jobs.CheckFinite))
