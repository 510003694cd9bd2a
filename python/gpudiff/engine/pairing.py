"""The engine's jobs that pair a watch's hit with a reference's check."""

from gpudiff import _core
from gpudiff.engine import reference_client
from gpudiff_common.errors import Error
from gpudiff_common.protocol.lockstep import (
    ArrayOutcome,
    FindNextCheck,
    FinishCheck,
    JoinCheck,
    JoinedCheck,
    NextCheck,
)
from gpudiff_common.protocol.messages import Done
from gpudiff_common.protocol.records import decode
from gpudiff_common.screen import without_colour


def join_check(request: JoinCheck, _plugin: object = None) -> JoinedCheck:
    reference_client.await_start(request.reference, request.timeout)
    reference = reference_client.connect(request.reference, request.timeout)
    reply = _core.meet_for_watch(reference, request.name, request.pid, request.held)
    if "ticket" in reply:
        reference_client.held[request.reference] = reference
    return decode(JoinedCheck, reply)


def finish_check(request: FinishCheck, _plugin: object = None) -> Done:
    reference = reference_client.connect(request.reference, request.timeout)
    reference_client.held.pop(request.reference, None)
    _core.conclude_for_watch(reference, request.ticket, [_native(outcome) for outcome in request.outcomes])
    return Done()


def find_next_check(request: FindNextCheck, _plugin: object = None) -> NextCheck:
    try:
        reference = reference_client.connect(request.reference, request.timeout)
    except Error:
        return NextCheck()  # It has ended too.
    return NextCheck(text=_core.sequel_for_watch(reference, request.program))


def _native(outcome: ArrayOutcome) -> _core.Outcome:
    if outcome.error:
        return _core.Outcome.not_compared(outcome.name, outcome.error)
    if not (result := outcome.result):
        return _core.Outcome.skipped(outcome.name)
    # The colours were meant for the debugger's terminal.
    return _core.Outcome(outcome.name, without_colour(result.text), result.json_line(), result.mismatches)
