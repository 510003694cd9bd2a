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
from typing import Any

from gpudiff import _core, debuggers, initfiles
from gpudiff.errors import Error
from gpudiff_gdb import ranks

_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_SECONDS_TO_END = 5


def find(chosen: str | None) -> str:
    """cuda-gdb where there is one, since only it can stop inside a kernel."""
    chosen = chosen or os.environ.get("GPUDIFF_DEBUGGER")
    if chosen and not shutil.which(chosen):
        raise Error(f"there is no debugger '{chosen}'. Give the path of gdb or cuda-gdb.")
    # One that the user chose is not probed: without Python it writes no results, which is an error.
    return chosen or debuggers.best()


def run(
    debugger: str, checks: list[str], program: list[str], keep_going: bool, quiet: bool
) -> dict[str, Any]:
    """With `quiet`, nothing goes to standard output."""
    environment = dict(os.environ)
    if (rank := ranks.own()) is not None:
        environment["GPUDIFF_SOCKET_DIR"] = _core.socket_path(ranks.name(rank))
    with tempfile.TemporaryDirectory(prefix="gpudiff-run-") as folder:
        orders = Path(folder, "orders.json")
        orders.write_text(json.dumps({"checks": checks, "keep_going": keep_going}))
        setup = [f"source {initfiles.loader()}", "set breakpoint pending on", "set print thread-events off"]
        command = [
            *(debugger, "-nx", "-q", "-batch"),
            *(word for line in setup for word in ("-iex", line)),
            *("-ex", f"python from gpudiff_gdb.watch import unattended; unattended.main({str(orders)!a})"),
            *("--args", *program),
        ]
        status, received = _wait(
            subprocess.Popen(command, env=environment, stdout=sys.stderr if quiet else None)
        )
        try:
            results: dict[str, Any] = json.loads(orders.read_text())
        except ValueError:
            results = {}
    if "watches" not in results:
        results = failure(f"the debugger ended early, with status {status}. See its output above.")
    if received:
        results["errors"] = [f"the run was ended by {received}."]
        results["finished"] = False
    return results


def failure(message: str) -> dict[str, Any]:
    """The results of a run that never got as far as checking."""
    return {"watches": [], "errors": [message], "finished": False, "exit_code": None}


def _wait(process: "subprocess.Popen[bytes]") -> tuple[int, str | None]:
    """A launcher ends the other ranks when one fails. They still report, and leave no process."""
    received: list[str] = []

    def pass_on(number: int, _: FrameType | None) -> None:
        if number == signal.SIGALRM:
            process.kill()
        elif not received:
            received.append(signal.Signals(number).name)
            process.terminate()
            signal.alarm(_SECONDS_TO_END)

    before = {number: signal.signal(number, pass_on) for number in (*_ENDING_SIGNALS, signal.SIGALRM)}
    try:
        return process.wait(), next(iter(received), None)
    finally:
        signal.alarm(0)
        for number, handler in before.items():
            signal.signal(number, handler)
