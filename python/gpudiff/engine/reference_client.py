"""Finds a reference, and calls its functions."""

import os
from collections.abc import Sequence

from gpudiff import _core
from gpudiff.engine.reading import pieces
from gpudiff.engine.session import Session
from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import WindowName
from gpudiff_common.protocol.messages import Message, R, Request
from gpudiff_common.protocol.peers import Argument, Call

_ALIGNMENT = 256


def connect(path: str | None, seconds: float, session: Session | None = None) -> _core.Peer:
    path = path or _core.reference_path()
    if session and path in session.joined:
        return session.joined[path]
    if not _core.is_live(path):
        raise Error(
            f"no reference is running at {path}. Start one with `gpu-reference FILE.py`, "
            "or run a script that calls gpudiff.serve()."
        )
    return _core.Peer(path, "the reference", seconds)


def ask(reference: _core.Peer, request: Request[R], payload: bytes = b"") -> R:
    return Message(reference.ask(request, payload).head).result_of(request)


def call(reference: _core.Peer, name: str, arguments: Sequence[_core.Contents | str], seconds: float) -> str:
    """Gives the name under which the result can be looked up, once.

    The function gets copies, so it cannot change the program's memory. They travel in shared memory, or in
    the message itself to a reference on another machine.
    """
    token = f"gpudiff-{os.urandom(8).hex()}"
    with open(_core.memory_file(token), "w+b") as file:
        described: list[Argument] = []
        for argument in arguments:
            if isinstance(argument, str):
                described.append(Argument(number=argument))
                continue
            file.write(bytes(-file.tell() % _ALIGNMENT))
            described.append(Argument(**argument.describe_copy().as_json(), offset=file.tell()))
            file.writelines(pieces(argument.storage_reader))
        file.write(b"\0")  # An empty file cannot be mapped.
        file.seek(0)

        request = Call(name=name, arguments=tuple(described), seconds=seconds)
        window = WindowName(path=f"/proc/{os.getpid()}/fd/{file.fileno()}", token=token)
        returned = ask(reference, request.replace(window=window))
        if returned.unreachable:
            returned = ask(reference, request, file.read())
    return returned.result
