"""The debugger's end of the engine: starts it on first use, and answers what it asks during a job."""

from __future__ import annotations

import os
import time
from typing import Callable, Optional

from gpudiff_common.errors import Error, PeerLost
from gpudiff_common.protocol import jobs
from gpudiff_common.protocol.messages import Message, R, Request

from . import bridge, paths, settings
from .children import Child
from .terminal import Progress

# The engine's own waits end at the time limit, with a better message than ours.
_GRACE = 1.0


# Answers a request of the engine's. It gives the next message, if it has taken that too.
Server = Callable[[Message, bridge.Connection], Optional[Message]]


class _Engine:
    def __init__(self) -> None:
        socket = bridge.socket_path(f"engine-{os.getpid()}")
        # It finds the program's GPU by UUID, so it must see them all.
        environment = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
        # NumPy only parses headers here; its BLAS threads would slow the start.
        environment["OPENBLAS_NUM_THREADS"] = "1"
        try:
            self.child = Child(
                paths.own_python(),
                "gpudiff.engine.server",
                [socket],
                environment,
                socket,
                max(settings.timeout(), 30),
            )
        except Error as error:
            raise Error(f"cannot start gpudiff's engine: {error}") from None
        self.connection = bridge.Connection(socket, "the engine")

    def await_reply(self, number: int, serve: Server | None, progress: Progress) -> Message:
        cpu_time, last_sign = -1, time.monotonic()
        taken = None
        while True:
            message, taken = taken or self.connection.receive(100), None
            if message is None:
                progress.show()
                cpu_time, before = self.child.cpu_time(), cpu_time
                if cpu_time == before:
                    if time.monotonic() - last_sign > settings.timeout() + _GRACE:
                        raise PeerLost(f"the engine did not answer within {settings.timeout():g} s")
                    continue
            elif message.reply_to == number:
                return message
            elif message.id is not None:
                taken = serve(message, self.connection) if serve else None
            elif message.reply_to is None and isinstance(notice := message.request(), jobs.Progress):
                progress.show(notice.fraction)
            last_sign = time.monotonic()


_engine: _Engine | None = None


def is_running() -> bool:
    return _engine is not None and _engine.child.is_alive()


def stop() -> None:
    global _engine
    engine, _engine = _engine, None
    if engine:
        engine.child.stop()
        engine.connection.close()
        bridge.call("unmap_windows")


def run(request: Request[R], serve: Server | None = None) -> R:
    """Runs one job. However this ends, the engine then holds nothing of the program's."""
    global _engine
    if _engine is None or not is_running():
        stop()
        _engine = _Engine()
    engine = _engine
    try:
        with Progress() as progress:
            reply = engine.await_reply(engine.connection.send_request(request), serve, progress)
    except PeerLost as error:
        final_output = engine.child.new_output().strip()
        stop()
        raise Error(
            f"{str(error).rstrip('.')}. The next command starts a new engine.\n{final_output}".rstrip()
        ) from None
    except BaseException:
        stop()
        raise
    return reply.result_of(request)
