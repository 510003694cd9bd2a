"""Finds a reference, and calls its functions."""

import json
import os
import time
from collections.abc import Sequence
from typing import Any

from gpudiff import _core
from gpudiff.engine.reading import pieces
from gpudiff_common.errors import Error

_ALIGNMENT = 256
_seen: set[str] = set()
# By path, while a watch holds one of its checks. A successor on that path knows nothing of the check.
held: dict[str, _core.Peer] = {}


def await_start(path: str, seconds: float) -> None:
    """Waits for a reference that has never been seen, since in lockstep either side may start first."""
    deadline = time.monotonic() + seconds
    while path not in _seen and not _core.is_live(path) and time.monotonic() < deadline:
        _core.report_waiting()
        time.sleep(0.02)
    _seen.add(path)


def connect(path: str | None, seconds: float) -> _core.Peer:
    path = path or _core.reference_path()
    if path in held:
        return held[path]
    if not _core.is_live(path):
        raise Error(
            f"no reference is running at {path}. Start one with `gpu-reference FILE.py`, "
            "or run a script that calls gpudiff.serve()."
        )
    return _core.Peer(path, "the reference", seconds)


def call(reference: _core.Peer, name: str, arguments: Sequence[_core.Contents | str]) -> str:
    """Gives the name under which the result can be looked up, once.

    The function gets copies, so it cannot change the program's memory. They travel in shared memory, or in
    the message itself to a reference on another machine.
    """
    token = f"gpudiff-{os.urandom(8).hex()}"
    with open(_core.memory_file(token), "w+b") as file:
        described: list[dict[str, Any]] = []
        for argument in arguments:
            if isinstance(argument, str):
                described.append({"number": argument})
                continue
            file.write(bytes(-file.tell() % _ALIGNMENT))
            described.append(json.loads(argument.describe_copy()) | {"offset": file.tell()})
            file.writelines(pieces(argument.storage_reader))
        file.write(b"\0")  # An empty file cannot be mapped.
        file.seek(0)

        request = {"op": "call", "name": name, "arguments": described}
        window = {"path": f"/proc/{os.getpid()}/fd/{file.fileno()}", "token": token}
        reply = json.loads(reference.ask(json.dumps(request | {"window": window}), b"").head)
        if reply.get("unreachable"):
            reply = json.loads(reference.ask(json.dumps(request), file.read()).head)
    return str(reply["result"])
