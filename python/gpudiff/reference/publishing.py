"""gpudiff.publish and gpudiff.serve."""

import atexit
import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from gpudiff import _core
from gpudiff.reference.names import Names
from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import Description
from gpudiff_common.protocol.messages import Failure
from gpudiff_common.protocol.peers import Call, Returned
from gpudiff_common.protocol.records import decode


def _notify(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class ScriptHooks(NamedTuple):
    """Of a script that `gpu-reference` runs, which has no terminal. Each runs as it starts to wait."""

    on_serve: Callable[[], None]
    on_check: Callable[[], None]


class Reference:
    """This process's published names. The native publisher serves arrays; threads here run functions."""

    def __init__(self, path: str, checking: bool) -> None:
        if _core.is_live(path):
            raise Error(
                f"another reference is already running at {path}. "
                "End it, or give this one another name in GPUDIFF_REFERENCE."
            )
        self.path = path
        self.pid = os.getpid()
        self.script: ScriptHooks | None = None
        self._publisher = _core.Publisher(path, checking)
        self.names = Names(self._publisher)
        self._checking = threading.Lock()
        self._checked: object = None
        threading.Thread(target=self._dispatch, name="gpudiff", daemon=True).start()

    def publish(self, name: str, value: object) -> None:
        # The arrays of a failed check would hide it.
        if self._checking.acquire(blocking=False):
            self._withdraw_check()
            self._checking.release()
        self.names.publish(name, value)

    def check(
        self, offered: list[tuple[str, Description, bool]], owners: object, place: str
    ) -> _core.Verdict:
        """The arrays of a check that does not pass stay, to be looked at from the debugger."""
        with self._checking:
            self._withdraw_check()
            self._checked = owners
            # With no pdb to wait in, it would be a step ahead by the time the user looks.
            self._publisher.open_check(offered, place, self.script is not None)
            if self.script:
                self.script.on_check()
            verdict = self._publisher.await_verdict(_notify)
            if verdict.passed():
                self._withdraw_check()
            return verdict

    def end_checks(self) -> None:
        self._publisher.end_checks()

    def _withdraw_check(self) -> None:
        if self._checked is not None:
            self._publisher.withdraw_check()
            self._checked = None

    def _dispatch(self) -> None:
        while os.read(self._publisher.event_fd, 8):
            self._take_requests()

    def _take_requests(self) -> None:
        calls, queries, released = self._publisher.collect()
        for ticket in released:
            self.names.release(ticket)
        for query in queries:
            self.names.resolve(query)
        for call in calls:
            # A thread each, so that a function that hangs holds up no other.
            threading.Thread(target=self._answer, args=(call,), name="gpudiff-call", daemon=True).start()

    def _answer(self, message: _core.Message) -> None:
        reply: Returned | Failure
        try:
            request = decode(Call, message.head)
            reply = self._call(request, message)
        except Error as error:
            reply = Failure(error=str(error))
        except Exception as error:
            reply = Failure(error=f"the reference could not make the call: {type(error).__name__}: {error}")
        self._publisher.reply(message, reply)
        if isinstance(reply, Returned) and reply.result:
            self.names.await_look_up(reply.result, request.seconds)

    def _call(self, request: Call, message: _core.Message) -> Returned:
        from gpudiff.reference import calls

        deadline = time.monotonic() + request.seconds
        data = calls.map_arguments(request.window) if request.window else bytearray(message.payload)
        if data is None:
            return Returned(unreachable=True)
        result = calls.run(request.name, self.names.function(request.name), request.arguments, data)
        if time.monotonic() > deadline:
            raise Error(f"ref:{request.name} took longer than {request.seconds:g} s.")
        return Returned(result=self.names.publish_result(request.name, result))

    def close(self) -> None:
        try:
            if next_check := self._publisher.find_next_check(_notify):
                _notify(f"gpudiff: this side ends, but {next_check}")
        except Error as error:
            _notify(f"gpudiff: cannot tell whether the other side has more checks: {error}")
        finally:
            with contextlib.suppress(OSError):
                os.unlink(self.path)


_lock = threading.Lock()
_reference: Reference | None = None


# On import, so that it comes after the script's own exit handlers, which may check.
@atexit.register
def _at_exit() -> None:
    if _reference and _reference.pid == os.getpid():
        with contextlib.suppress(KeyboardInterrupt):
            _reference.close()


def current(checking: bool = False) -> Reference:
    global _reference
    with _lock:
        if _reference is None or _reference.pid != os.getpid():
            _reference = Reference(_core.reference_path(), checking)
        return _reference


def publish(**values: object) -> None:
    """Offers arrays as `ref:NAME` and functions as `ref:NAME(...)`, and returns at once.

    Each comparison reads the array as it is then, not a copy. Publishing a name again replaces it.
    """
    for name, value in values.items():
        try:
            current().publish(name, value)
        except Error as error:
            raise Error(f"cannot publish {name}: {error}") from None


def serve(**values: object) -> None:
    """Publishes, then waits until Ctrl-C."""
    publish(**values)
    reference = current()
    reference.end_checks()
    if reference.script:
        reference.script.on_serve()
    else:
        names = ", ".join(reference.names.listed()) or "nothing"
        print(f"gpudiff: serving {names}; Ctrl-C ends it", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)
