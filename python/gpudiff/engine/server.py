"""The engine process: runs the debugger's jobs, so that a fault in one never costs the debugging session."""

import gc
import os
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

from gpudiff import _core
from gpudiff.engine import jobs, lockstep
from gpudiff.engine.session import Session
from gpudiff_common.errors import Error
from gpudiff_common.protocol import jobs as protocol
from gpudiff_common.protocol.lockstep import FindNextCheck, FinishCheck, JoinCheck
from gpudiff_common.protocol.messages import Failure, Message
from gpudiff_common.protocol.records import Record

# The plugin has its own limits, and ends this process when one passes.
_NO_TIME_LIMIT = 1e9


def _status(request: protocol.EngineStatus, session: Session) -> protocol.EngineInfo:
    try:
        gpus, fault = _core.gpus(), None
    except Error as error:
        gpus, fault = [], str(error)
    return protocol.EngineInfo(
        pid=os.getpid(),
        python=sys.executable,
        kernels=_core.HAS_KERNELS,
        gpus=tuple(name for _, name in gpus),
        gpu_fault=fault,
        resources=_core.live_counts(),
    )


def _keys(request: protocol.ListKeys, session: Session) -> protocol.Keys:
    from gpudiff import formats

    return protocol.Keys(keys=tuple(key for key in formats.keys(request.path) if key.isprintable()))


def _record(request: protocol.RecordArray, session: Session) -> protocol.RecordedArray:
    from gpudiff.engine import store

    return store.record(request, session)


HANDLERS: dict[type, Callable[[Any, Session], Record]] = {
    protocol.CheckFinite: jobs.check_finite,
    protocol.Compare: jobs.compare,
    protocol.Dump: jobs.dump,
    protocol.EngineStatus: _status,
    protocol.FindElement: jobs.find_element,
    protocol.ListKeys: _keys,
    protocol.PlaceFile: jobs.place_file,
    protocol.Print: jobs.print_array,
    protocol.RecordArray: _record,
    protocol.TakeSnapshot: jobs.snapshot,
    FindNextCheck: lockstep.find_next_check,
    FinishCheck: lockstep.finish_check,
    JoinCheck: lockstep.join_check,
}


def _run(message: Message, plugin: _core.Peer, session: Session) -> Record:
    session.plugin = plugin
    last_told = time.monotonic()

    def tell_progress(fraction: float | None) -> None:
        nonlocal last_told
        if time.monotonic() - last_told > 0.2:
            last_told = time.monotonic()
            plugin.notify(protocol.Progress(fraction=fraction))

    try:
        request = message.request()
        return _core.with_progress(tell_progress, lambda: HANDLERS[type(request)](request, session))
    except Error as error:
        return Failure.of(error)
    except MemoryError:
        return Failure(error="the engine ran out of memory. Compare a part, with --slice.")
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{os.path.basename(where.filename)}:{where.lineno}"
        return Failure(error=f"this is a bug in gpudiff: {type(error).__name__} at {place}: {error}")


def main(arguments: list[str], ready: Callable[[], None]) -> None:
    listener = _core.Listener(arguments[0])
    session = Session()
    ready()
    while True:
        if received := listener.receive(-1):
            message = Message(received.head)
            if message.reply_to is not None:
                continue
            result = _run(message, listener.sender_of(received, _NO_TIME_LIMIT), session)
            if isinstance(result, Failure):
                # A traceback may still hold a mapping, which must close before the program resumes.
                gc.collect()
            listener.reply(received, result)
