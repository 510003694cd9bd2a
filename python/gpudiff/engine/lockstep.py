"""The engine's jobs that pair a watch's hit with a reference's check."""

import time

from gpudiff import _core
from gpudiff.engine.reference_client import connect
from gpudiff.engine.session import Session
from gpudiff_common.errors import Error
from gpudiff_common.protocol.lockstep import (
    ArrayOutcome,
    FindNextCheck,
    FinishCheck,
    JoinCheck,
    JoinedCheck,
    NextCheck,
    Outcome,
)
from gpudiff_common.protocol.messages import Done
from gpudiff_common.screen import without_colour


def join_check(request: JoinCheck, session: Session) -> JoinedCheck:
    if request.reference not in session.awaited:
        _await_start(request.reference, request.timeout)
        session.awaited.add(request.reference)
    reference = connect(request.reference, request.timeout, session)
    check = _core.join_check(reference, request.pid, request.name, request.held)
    if check.state == "joined":
        session.joined[request.reference] = reference
    return check


def finish_check(request: FinishCheck, session: Session) -> Done:
    reference = connect(request.reference, request.timeout, session)
    session.joined.pop(request.reference, None)
    _core.finish_check(reference, request.ticket, [_as_shown(outcome) for outcome in request.outcomes])
    return Done()


def find_next_check(request: FindNextCheck, session: Session) -> NextCheck:
    try:
        reference = connect(request.reference, request.timeout, session)
    except Error:
        return NextCheck()  # It has ended too.
    return NextCheck(text=_core.find_next_check(reference, request.program))


def _await_start(path: str, seconds: float) -> None:
    """Either side may start first."""
    deadline = time.monotonic() + seconds
    while not _core.is_live(path) and time.monotonic() < deadline:
        _core.report_waiting()
        time.sleep(0.02)


def _as_shown(outcome: ArrayOutcome) -> Outcome:
    if outcome.error:
        return _core.not_compared(outcome.name, outcome.error)
    if not (result := outcome.result):
        return _core.skipped(outcome.name)
    # The colours were meant for the debugger's terminal.
    text = without_colour(result.text)
    return Outcome(name=outcome.name, text=text, report=result.report, mismatches=result.mismatches)
