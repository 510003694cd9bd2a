"""What a traced run leaves in its folder: a trace for each process. See docs/trace-format.md."""

import json
import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gpudiff import _core
from gpudiff.cli.trace.schema import Event, Note, Settings, Survey, Verdicts
from gpudiff_common.errors import Error

_SUFFIXES = (".trace", ".data")
_LAUNCHES_SO_FAR = struct.Struct("<16xQ")


class Trace:
    """Of one process."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self.survey: Survey = json.loads(_core.survey_trace(str(path)))
        # The last value of each key.
        self.latest: Note = {}
        for note in self.survey["notes"]:
            self.latest.update(note)

    def notes(self, key: str) -> list[Note]:
        return [note for note in self.survey["notes"] if key in note]

    def compare(self, good: "Trace", settings: Settings) -> Verdicts:
        """By hashes alone."""
        found: Verdicts = json.loads(
            _core.compare_traces(str(self.path), str(good.path), json.dumps(settings))
        )
        return found

    @property
    def has_data(self) -> bool:
        return self.path.with_suffix(".data").exists()

    @property
    def first_unfinished(self) -> Event | None:
        return next((launch for launch in self.survey["last"] if not launch["finished"]), None)


class Run:
    """The processes that launched something, by name."""

    def __init__(
        self, folder: Path, failure: str | None = None, pid: int | None = None, seconds: float = 0
    ) -> None:
        """`failure` says how the program ended, unless it ended well."""
        self.folder, self.failure, self.pid, self.seconds = folder, failure, pid, seconds
        # A process that is killed as it starts leaves an empty file.
        paths = sorted((path for path in folder.glob("*.trace") if path.stat().st_size), key=_by_number)
        traces = [Trace(path) for path in paths]
        self.traces = {it.name: it for it in traces if it.survey["launches"] or it.survey["failed"]}

    def __iter__(self) -> Iterator[Trace]:
        return iter(self.traces.values())

    @property
    def has_failed(self) -> bool:
        """A program may well exit with 0 after a GPU fault."""
        return bool(self.failure) or any(trace.survey["failed"] for trace in self)

    def is_one_process(self) -> bool:
        """Whether the program that was started made all launches itself."""
        return [trace.latest.get("pid") for trace in self] == [self.pid]

    def is_order_uncertain(self, trace: Trace) -> bool:
        """Processes are named in the order in which they start CUDA, which varies if they run at once."""
        kind = trace.name.rpartition("-")[0]

        def overlaps(other: Trace) -> bool:
            first, second = sorted((trace, other), key=lambda it: it.latest.get("started", 0))
            return first.latest.get("ended", math.inf) > second.latest.get("started", 0)

        return any(it is not trace and it.name.rpartition("-")[0] == kind and overlaps(it) for it in self)


def _by_number(path: Path) -> list[str]:
    return [part.zfill(12) for part in path.stem.split("-")]


def launches_so_far(folder: Path) -> int:
    total = 0
    for path in folder.glob("*.trace"):
        with suppress(OSError, struct.error), open(path, "rb") as file:
            total += _LAUNCHES_SO_FAR.unpack(file.read(_LAUNCHES_SO_FAR.size))[0]
    return total


def open_recorded(folder: Path) -> Run:
    if not folder.is_dir():
        raise Error(f"there is no folder {folder}. Make one with: gpudiff trace --record {folder} -- PROGRAM")
    run = Run(folder)
    if not run.traces:
        raise Error(f"{folder} holds no trace with launches. Make one with `gpudiff trace --record`.")
    return run


def check_recordable(folder: Path, force: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise Error(f"{folder} is a file. Give --record a folder.")
    if not force and any(folder.glob("*.trace")):
        raise Error(f"{folder} holds a trace. Add --force to replace it.")


def make_room(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in (*folder.glob("process-*"), *folder.glob("rank-*")):
        if path.suffix in _SUFFIXES:
            path.unlink()
