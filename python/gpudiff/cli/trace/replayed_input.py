"""Gives each run of the program the same standard input."""

import os
import stat
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO


class ReplayedInput:
    """A file is read again from where it stood. What comes through a pipe is kept as it comes."""

    def __init__(self, spool: Path) -> None:
        mode = os.fstat(0).st_mode
        self._is_pipe = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
        self._start = os.lseek(0, 0, os.SEEK_CUR) if stat.S_ISREG(mode) else None
        self._spool, self._reading = os.open(spool, os.O_RDWR | os.O_CREAT, 0o600), threading.Lock()

    def rewind(self) -> int | None:
        """Gives the `stdin` of the next process."""
        if self._start is not None:
            os.lseek(0, self._start, os.SEEK_SET)
        return subprocess.PIPE if self._is_pipe else None

    def feed(self, pipe: IO[bytes] | None) -> None:
        if pipe:
            threading.Thread(target=self._feed, args=(pipe,), daemon=True).start()

    def _feed(self, pipe: IO[bytes]) -> None:
        at = 0
        with suppress(OSError), pipe:
            while piece := os.pread(self._spool, 1 << 16, at) or self._read_on(at):
                pipe.write(piece)
                pipe.flush()
                at += len(piece)

    def _read_on(self, at: int) -> bytes:
        # The thread of an earlier run may still be waiting for the same bytes.
        with self._reading:
            if os.fstat(self._spool).st_size == at:
                os.pwrite(self._spool, os.read(0, 1 << 16), at)
        return os.pread(self._spool, 1 << 16, at)
