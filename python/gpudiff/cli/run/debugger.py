"""Runs the debugger in batch mode, and collects what the plugin wrote down."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from types import FrameType

from gpudiff import _core
from gpudiff.cli import debuggers, initfiles
from gpudiff.cli.run.outcome import failure
from gpudiff_common import ranks
from gpudiff_common.errors import Error
from gpudiff_common.protocol.records import decode, dumps
from gpudiff_common.protocol.runs import RunRequest, RunResult

_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_SECONDS_TO_END = 5
_SETTINGS = (
    "breakpoint pending on",
    "print thread-events off",
    "python print-stack full",  # Only then do we learn of a callback in the checks that fails.
    "host-charset UTF-8",  # That of the checks, whatever the locale.
)


def find(chosen: str | None) -> str:
    """cuda-gdb where there is one, since only it can stop inside a kernel."""
    chosen = chosen or os.environ.get("GPUDIFF_DEBUGGER")
    if chosen and not shutil.which(chosen):
        raise Error(f"there is no debugger '{chosen}'. Give the path of gdb or cuda-gdb.")
    # One that the user chose is not probed: without Python it writes no results, which is an error.
    return chosen or debuggers.best()


def run(debugger: str, checks: list[str], program: list[str], keep_going: bool, quiet: bool) -> RunResult:
    """With `quiet`, nothing goes to standard output."""
    with tempfile.TemporaryDirectory(prefix="gpudiff-run-") as folder:
        request = RunRequest(checks=tuple(checks), keep_going=keep_going)
        Path(folder, "request.json").write_text(dumps(request))
        setup = [f"source {initfiles.loader()}", *(f"set {setting}" for setting in _SETTINGS)]
        command = [
            *(debugger, "-nx", "-q", "-batch"),
            *(word for line in setup for word in ("-iex", line)),
            *("-ex", f"python from gpudiff_gdb.unattended import main; main.run({folder!a})"),
            *("--args", *program),
        ]
        output = sys.stderr if quiet else None
        process = subprocess.Popen(
            command, env=_environment(), stdout=output, preexec_fn=_core.die_with_parent
        )
        received = _wait(process)
        try:
            result = decode(RunResult, json.loads(Path(folder, "result.json").read_text()))
        except (OSError, ValueError):
            status = process.returncode
            result = failure(f"the debugger ended early, with status {status}. See its output above.")
    if received:
        return result.replace(errors=(f"the run was ended by {received}.",), finished=False)
    return result


def _environment() -> dict[str, str]:
    environment = dict(os.environ)
    if (rank := ranks.own()) is not None:
        environment["GPUDIFF_SOCKET_DIR"] = _core.socket_path(ranks.name(rank))
        # A reference that was started outside knows nothing of that folder.
        environment["GPUDIFF_REFERENCE"] = _core.reference_path()
    return environment


def _wait(process: "subprocess.Popen[bytes]") -> str | None:
    """Gives the signal that ended the run, if one did.

    A launcher ends the other ranks when one fails. They still report, and leave no process. The debugger
    is interrupted rather than terminated, so that it can write down what it has found.
    """
    received: list[str] = []

    def pass_on(number: int, _: FrameType | None) -> None:
        if number != signal.SIGALRM and received:
            return
        received.append(signal.Signals(number).name)
        # Again each second: gdb drops an interrupt that comes at the wrong moment.
        process.send_signal(signal.SIGINT if len(received) <= _SECONDS_TO_END else signal.SIGKILL)
        signal.alarm(1)

    before = {number: signal.signal(number, pass_on) for number in (*_ENDING_SIGNALS, signal.SIGALRM)}
    try:
        process.wait()
    finally:
        signal.alarm(0)
        for number, handler in before.items():
            signal.signal(number, handler)
    return next(iter(received), None)
