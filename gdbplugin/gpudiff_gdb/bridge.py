"""ZeroMQ and fast reads, through our C library; see native/debugger."""

from __future__ import annotations

import ctypes
import functools
import json
from typing import Any

from gpudiff_common.errors import Error, PeerLost
from gpudiff_common.protocol.messages import Message, Request
from gpudiff_common.protocol.records import Record, dumps

from . import paths


@functools.lru_cache(maxsize=None)
def _entry() -> Any:
    try:
        entry = ctypes.CDLL(paths.library("bridge")).gpudiff_bridge
    except OSError as error:
        raise Error(f"cannot load gpudiff's library: {error}. Reinstall gpudiff.") from None
    entry.argtypes = [ctypes.c_char_p, ctypes.c_char_p]
    entry.restype = ctypes.c_char_p
    return entry


def call(function: str, **arguments: object) -> Any:
    result = json.loads(_entry()(function.encode(), dumps(arguments).encode()))
    if "failure" in result:
        raise (PeerLost if result.get("lost") else Error)(result["failure"])
    return result["value"]


def socket_path(name: str) -> str:
    return str(call("socket_path", name=name))


def reference_path(name: str = "") -> str:
    """Without a name, that of GPUDIFF_REFERENCE and the rank."""
    return str(call("reference_path", name=name))


def dtype_name(spelling: str) -> str | None:
    try:
        return str(call("dtype_name", spelling=spelling))
    except Error:
        return None


def is_live(path: str) -> bool:
    return bool(call("is_live", path=path))


class Connection:
    def __init__(self, path: str, peer: str) -> None:
        self._socket = call("connect", path=path, peer=peer)

    def send(self, record: Record, **envelope: object) -> None:
        call("send", socket=self._socket, head={**record.as_json(), **envelope})

    def send_request(self, request: Request[Any], **envelope: object) -> int:
        """Gives the request's number."""
        return int(call("send_request", socket=self._socket, head={**request.as_json(), **envelope}))

    def receive(self, milliseconds: int) -> Message | None:
        """Keep the wait short: Ctrl-C is seen only between calls."""
        head = call("receive", socket=self._socket, ms=milliseconds)
        return None if head is None else Message(head)

    def reply_to(self, number: int, milliseconds: int) -> Message | None:
        """Drops late replies to older requests."""
        while True:
            message = self.receive(milliseconds)
            if message is None or message.reply_to == number:
                return message

    def close(self) -> None:
        call("close", socket=self._socket)
