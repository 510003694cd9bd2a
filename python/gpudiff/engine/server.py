"""The engine process: runs the debugger's jobs, so that a fault in one never costs the debugging session."""

import gc
import json
import os
import sys
import time
import traceback
from collections.abc import Callable

from gpudiff import _core
from gpudiff.engine import jobs, pairing
from gpudiff.engine.jobs import Request, Result
from gpudiff_common.errors import Error, PeerLost

# The plugin has its own limits, and ends this process when one passes.
_PLUGIN_PATIENCE = 1e9


def _status(request: Request, plugin: _core.Peer | None) -> Result:
    try:
        gpus, fault = _core.gpus(), None
    except Error as error:
        gpus, fault = [], str(error)
    return {
        "pid": os.getpid(),
        "python": sys.executable,
        "version": _core.VERSION,
        "kernels": _core.HAS_KERNELS,
        "gpus": [name for _, name in gpus],
        "gpu_fault": fault,
        "resources": _core.live_counts(),
    }


def _keys(request: Request, plugin: _core.Peer | None) -> Result:
    from gpudiff import formats

    return {"keys": [key for key in formats.keys(request["path"]) if key.isprintable()]}


def _record(request: Request, plugin: _core.Peer | None) -> Result:
    from gpudiff.engine import store

    return store.record(request, plugin)


_JOBS: dict[str, Callable[[Request, _core.Peer | None], Result]] = {
    "compare": jobs.compare,
    "conclude": pairing.conclude,
    "dump": jobs.dump,
    "keys": _keys,
    "meet": pairing.meet,
    "print": jobs.print_array,
    "record": _record,
    "sequel": pairing.sequel,
    "snapshot": jobs.snapshot,
    "status": _status,
}


def _run(request: Request, plugin: _core.Peer) -> Result:
    last_told = time.monotonic()

    def tell_progress(fraction: float | None) -> None:
        nonlocal last_told
        if time.monotonic() - last_told > 0.2:
            last_told = time.monotonic()
            plugin.notify(json.dumps({"op": "progress", "fraction": fraction}))

    try:
        return _core.with_progress(tell_progress, lambda: _JOBS[request["op"]](request, plugin))
    except Error as error:
        return {"error": str(error), "lost": isinstance(error, PeerLost)}
    except MemoryError:
        return {"error": "the engine ran out of memory. Compare a part, with --slice."}
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{os.path.basename(where.filename)}:{where.lineno}"
        return {"error": f"this is a bug in gpudiff: {type(error).__name__} at {place}: {error}"}


def main(arguments: list[str], ready: Callable[[], None]) -> None:
    listener = _core.Listener(arguments[0])
    ready()
    while True:
        if message := listener.receive(-1):
            request = json.loads(message.head)
            if "reply_to" in request:
                continue
            result = _run(request, listener.sender_of(message, _PLUGIN_PATIENCE))
            if "error" in result:
                # A traceback may still hold a mapping, which must close before the program resumes.
                gc.collect()
            listener.reply(message, json.dumps(result))
