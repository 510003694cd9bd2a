"""Processes that the debugger starts, and that end with it."""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import os
import select
import signal
import subprocess
import tempfile
import time

import gdb

from gpudiff_common.errors import Error

from . import paths

_running: set[Child] = set()


def _tie_to_debugger(group: int) -> list[int]:
    """Descriptors whose closing kills the process group, also if its leader or the debugger has crashed.

    The kernel signals the owner of one end of a pipe when the other closes. It holds on to the group itself,
    so unlike killpg this cannot hit a stranger that has since been given the same number.
    """
    ends = list(os.pipe())
    for end in ends:
        fcntl.fcntl(end, fcntl.F_SETOWN, -group)
        fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
    return ends


class Child:
    """Runs a module of the gpudiff package, listening on `socket`, and waits until it is ready."""

    def __init__(
        self,
        python: str,
        module: str,
        arguments: list[str],
        environment: dict[str, str],
        socket: str,
        limit: float,
    ) -> None:
        self.socket = socket
        # Not the terminal: raw output there would corrupt MI and the TUI.
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._shown = 0
        ready, their_end = os.pipe()
        command = [python, "-u", paths.LAUNCHER, module, str(os.getpid()), str(their_end), *arguments]
        try:
            # In its own session, so that a Ctrl-C meant for the program does not reach it.
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[their_end],
                start_new_session=True,
                env={name: value for name, value in environment.items() if name != "PYTHONHOME"},
            )
        except OSError as error:
            os.close(ready)
            raise Error(f"cannot run {python}: {error.strerror}.") from None
        finally:
            os.close(their_end)
        self.pid = self._process.pid
        self._ties = _tie_to_debugger(self.pid)
        _running.add(self)
        try:
            self._await(ready, time.monotonic() + limit)
        except BaseException:
            self.stop()
            raise
        finally:
            os.close(ready)

    def _await(self, ready: int, deadline: float) -> None:
        while not select.select([ready], [], [], 0.1)[0] and self.is_alive():
            if time.monotonic() > deadline:
                raise Error(f"it did not start in time.\n{self.new_output()}".rstrip())
        if not (select.select([ready], [], [], 0)[0] and os.read(ready, 1)):
            # The pipe may close before its final output is written.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            raise Error(self.new_output().rstrip() or "it ended without a word.")

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def cpu_time(self) -> int:
        """Rises while it works, and stands still when it is frozen or blocked."""
        try:
            with open(f"/proc/{self.pid}/stat") as file:
                fields = file.read().rpartition(")")[2].split()
        except OSError:
            return 0
        return int(fields[11]) + int(fields[12])

    def new_output(self) -> str:
        most = 1 << 16
        end = os.fstat(self._log.fileno()).st_size
        start, self._shown = max(self._shown, end - most), end
        return os.pread(self._log.fileno(), end - start, start).decode(errors="replace")

    def end_workers(self) -> None:
        """Ends all in its process group, such as a pool that it has left behind."""
        while self._ties:
            os.close(self._ties.pop())

    def stop(self) -> None:
        if self not in _running:
            return
        _running.discard(self)
        # Once it has been reaped its id may be anyone's.
        if self.is_alive():
            os.killpg(self.pid, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
        self.end_workers()
        with contextlib.suppress(OSError):
            os.unlink(self.socket)
        self._log.close()


def _stop_all(_event: object = None) -> None:
    for child in list(_running):
        child.stop()


atexit.register(_stop_all)
if hasattr(gdb.events, "gdb_exiting"):
    gdb.events.gdb_exiting.connect(_stop_all)
