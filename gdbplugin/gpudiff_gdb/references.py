"""The reference that `ref:` operands mean in this debugger."""

from __future__ import annotations

import glob
import itertools
import os
import shutil
import time

import gdb

from gpudiff_common.errors import Error, PeerLost
from gpudiff_common.protocol.messages import R, Request
from gpudiff_common.syntax.options import nearest

from . import bridge, paths, settings
from .children import Child

_child: Child | None = None
_chosen: str | None = None
_starts = itertools.count(1)


def path() -> str:
    if _child and not _child.is_alive():
        _child.end_workers()
        final_output = _child.new_output()
        raise Error(
            f"the reference has ended. Start it with `gpu-reference FILE.py`.\n{final_output}".rstrip()
        )
    return _chosen or bridge.reference_path()


def _interpreter(given: str | None) -> str:
    if given:
        found = shutil.which(os.path.expanduser(given))
        if not found:
            raise Error(f"--python: there is no program '{given}'.")
        return found
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        found = os.environ.get(name) and shutil.which("python", path=f"{os.environ[name]}/bin")
        if found:
            return found
    return paths.own_python()


def stop() -> None:
    global _child
    if _child:
        _child.stop()
        _child = None


def start(script: str, arguments: list[str], python: str | None) -> None:
    global _child, _chosen
    if not os.path.isfile(script):
        beside = glob.glob(os.path.join(glob.escape(os.path.dirname(script)), "*.py"))
        raise Error(f"there is no file {script}.{nearest(script, beside)}")
    interpreter = _interpreter(python)
    # First, to free its GPU memory; and if the new one fails, nothing is compared against stale code.
    stop()
    _chosen = bridge.socket_path(f"reference-{next(_starts)}-{os.getpid()}")
    # JAX would take most of the GPU, which the program needs.
    environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ, "GPUDIFF_REFERENCE": _chosen}
    try:
        _child = Child(
            interpreter, "gpudiff.reference.script", [script, *arguments], environment, _chosen, float("inf")
        )
    except Error as error:
        raise Error(f"{script} failed:\n{error}") from None
    show_output()


def connect(name: str) -> None:
    global _chosen
    socket = bridge.reference_path(name)
    if not bridge.is_live(socket):
        raise Error(
            f"no reference is running at {socket}. Start one: GPUDIFF_REFERENCE={name} python SCRIPT.py"
        )
    if socket != _chosen:
        stop()
    _chosen = socket


def show_output() -> None:
    """What the script has printed since the last time."""
    if _child:
        gdb.write(_child.new_output(), gdb.STDERR)


def ask(request: Request[R], seconds: float | None = None) -> R:
    socket = path()
    if not bridge.is_live(socket):
        raise Error("no reference is running. Start one with `gpu-reference FILE.py`.")
    connection = bridge.Connection(socket, "the reference")
    try:
        number = connection.send_request(request)
        deadline = time.monotonic() + (seconds or settings.timeout())
        while time.monotonic() < deadline:
            reply = connection.reply_to(number, 50)
            if reply:
                return reply.result_of(request)
        raise PeerLost(
            "the reference does not answer. Is it suspended? `gpu-reference FILE.py` starts a new one."
        )
    finally:
        connection.close()
