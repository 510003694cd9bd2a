"""Lets the engine compare while the debugger is still returning from its call into the program.

A watch asks the helper the same at each hit, and mostly hears the same: the GPU is idle, and these are the
handles. So the job that this answer led to before is made ready, and a thread of the bridge sends it if the
answer is the same again. The buffers are located as always, and the job counts only if they agree.
"""

from __future__ import annotations

from typing import Callable, NamedTuple, Sequence

from gpudiff_common.syntax.operands import walk

from . import bridge, engine
from .bridge import Head
from .buffer import Buffer

_MOST_PRECEDENTS = 256


class _Precedent(NamedTuple):
    answer: Head
    places: list[Head]


# By the buffers' addresses.
_precedents: dict[tuple[int, ...], _Precedent] = {}


def _only_reads(request: Head) -> bool:
    """Any other job would leave a trace if it had to be abandoned."""
    options = request["options"]
    calls = any(part["kind"] == "call" for side in request["operands"] for part in walk(side))
    return request["op"] in ("compare", "print") and not (calls or options.get("save") or options.get("plot"))


class HeadStart:
    """For one job. `request_at` gives it, for buffers at the given places."""

    def __init__(
        self, request: Head, buffers: Sequence[Buffer], request_at: Callable[[list[Head]], Head]
    ) -> None:
        self._addresses = tuple(buffer.address for buffer in buffers)
        self._precedent = _precedents.get(self._addresses) if _only_reads(request) else None
        self._request_at = request_at
        self._is_armed = False
        self._answer: Head | None = None
        self._job: int | None = None

    def __enter__(self) -> HeadStart:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandon()

    def await_answer(self, helper: bridge.Connection, number: int) -> Callable[[int], Head | None]:
        """Gives what stands in for `helper.reply_to(number, milliseconds)`."""
        if self._precedent and (target := engine.connection()):
            answer, places = self._precedent
            self._is_armed = True
            helper.arm({**answer, "reply_to": number}, target, self._request_at(places))

        def receive(milliseconds: int) -> Head | None:
            self._answer = self._disarm() or helper.reply_to(number, milliseconds)
            return self._answer

        return receive

    def confirm(self, places: list[Head], has_remarks: bool) -> int | None:
        """The number of the job that is under way, if it is the one for these places."""
        if self._answer and not has_remarks and all(it["memory"]["routes"][0] == "ipc" for it in places):
            if len(_precedents) >= _MOST_PRECEDENTS:
                _precedents.clear()
            _precedents[self._addresses] = _Precedent(self._answer, places)
        if not self._precedent or has_remarks or places != self._precedent.places:
            self._abandon()
        job, self._job = self._job, None
        return job

    def _disarm(self) -> Head | None:
        if not self._is_armed:
            return None
        answer, self._job = bridge.disarm()
        self._is_armed = False
        return answer

    def _abandon(self) -> None:
        """The engine must hold nothing of the program's when that resumes."""
        if self._is_armed or self._job is not None:
            self._is_armed, self._job = False, None
            engine.stop()
