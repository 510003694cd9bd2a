"""Starts a recording and appends its hits. The engine writes the arrays, each before its line."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os

from .. import ranks
from ..errors import Error
from ..protocol.jobs import RecordedArray
from ..protocol.records import dumps
from . import ARRAYS, FORMAT, HITS, MANIFEST, VERSION
from .reader import manifest_of


def folder_to_write(path: str) -> str:
    """This rank's. Readers could take one kind of recording for the other, so a folder never holds both."""
    if ranks.own() is not None and manifest_of(path):
        raise Error(f"{path} holds a recording made without a launcher. Remove it, or record somewhere else.")
    if ranks.own() is None and ranks.inside(path):
        raise Error(f"{path} holds one recording for each rank. Remove it, or record somewhere else.")
    return ranks.own_folder(path)


def check_free(path: str, force: bool) -> None:
    if not os.path.lexists(path):
        return
    if not os.path.isdir(path):
        raise Error(f"{path} is not a folder. Record somewhere else.")
    if manifest_of(path) is None:
        if os.listdir(path):
            raise Error(f"{path} holds files that are not a recording. Give a new or an empty folder.")
    elif not force:
        raise Error(f"{path} already holds a recording. Add --force to replace it.")
    elif any(os.path.islink(os.path.join(path, name)) for name in (MANIFEST, HITS, ARRAYS)):
        raise Error(f"parts of {path} are links, so it is not replaced. Record somewhere else.")


class Writer:
    """For one run of the program. All the watches that record into a folder share it."""

    def __init__(self, path: str, force: bool) -> None:
        check_free(path, force)
        self.arrays = os.path.join(path, ARRAYS)
        self._path = path
        self._last_hits: dict[str, int] = {}
        self._totals: dict[str, int] = {}
        os.makedirs(self.arrays, exist_ok=True)
        self._file = open(os.path.join(path, HITS), "ab", buffering=0)  # noqa: SIM115
        try:
            self._lock()
            self._clear()
        except BaseException:
            self.close()
            raise

    def _lock(self) -> None:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(f"another debugger is recording into {self._path}. Record somewhere else.") from None
        except OSError:
            pass  # Some cluster file systems have no locks.

    def _clear(self) -> None:
        # The lines go first, so that none ever names a missing array.
        self._file.truncate(0)
        with os.scandir(self.arrays) as entries:
            for entry in entries:
                if entry.name.endswith(".npy") and len(entry.name) == 64 + len(".npy"):
                    os.unlink(entry.path)
        self._write_manifest()

    def _write_manifest(self) -> None:
        draft = os.path.join(self.arrays, f".draft-{os.urandom(8).hex()}.json")
        with open(draft, "x") as file:
            file.write(json.dumps({"format": FORMAT, "version": VERSION, "totals": self._totals}) + "\n")
        os.replace(draft, os.path.join(self._path, MANIFEST))

    def note_total(self, watch: str, hits: int) -> None:
        """With those that were skipped. The recording is sound without it."""
        self._totals[watch] = hits
        with contextlib.suppress(OSError):
            self._write_manifest()

    def append(self, watch: str, number: int, stored: RecordedArray) -> None:
        if number <= self._last_hits.get(watch, 0):
            raise Error(f"{self._path} has hit {number:,} of an earlier '{watch}'. Give another --name.")
        line = (dumps({"watch": watch, "hit": number, **stored.as_json()}) + "\n").encode()
        end = self._file.seek(0, os.SEEK_END)
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError as error:
            # Half a line would spoil the next one.
            with contextlib.suppress(OSError):
                self._file.truncate(end)
            fault = f"cannot add to {self._path}: {error.strerror}"
            raise Error(f"{fault}. The earlier hits are intact.") from None
        self._last_hits[watch] = number

    def close(self) -> None:
        self._file.close()
