"""The engine's jobs that pair a watch's hit with a reference's check."""

import json
from typing import Any

from gpudiff import _core
from gpudiff.engine import reference_client
from gpudiff_common.errors import Error
from gpudiff_common.screen import without_colour


def meet(request: dict[str, Any], _plugin: object = None) -> dict[str, Any]:
    """Waits for the check that has the array "name". Returns at once if the reference only publishes it."""
    reference_client.await_start(request["reference"], request["timeout"])
    reference = reference_client.connect(request["reference"], request["timeout"])
    reply = json.loads(_core.meet_for_watch(reference, request["name"], request["program"], request["held"]))
    if "ticket" in reply:
        reference_client.held[request["reference"]] = reference
    return {key: reply[key] for key in ("ticket", "number", "place", "later", "watched") if key in reply}


def conclude(request: dict[str, Any], _plugin: object = None) -> dict[str, Any]:
    """Hands over the "results", by name, which lets the reference go on."""
    reference = reference_client.connect(request["reference"], request["timeout"])
    reference_client.held.pop(request["reference"], None)
    outcomes = [_outcome(name, result) for name, result in request["results"].items()]
    _core.conclude_for_watch(reference, request["ticket"], outcomes)
    return {}


def sequel(request: dict[str, Any], _plugin: object = None) -> dict[str, Any]:
    """Once the "watched" program has ended: the "text" says so if the reference goes on to another check."""
    try:
        reference = reference_client.connect(request["reference"], request["timeout"])
    except Error:
        return {"text": None}  # It has ended too.
    return {"text": _core.sequel_for_watch(reference, json.dumps(request["watched"]))}


def _outcome(name: str, result: dict[str, Any] | None) -> _core.Outcome:
    if result is None:
        return _core.Outcome.skipped(name)
    if "error" in result:
        return _core.Outcome.not_compared(name, result["error"])
    # The colours were meant for the debugger's terminal.
    return _core.Outcome(name, without_colour(result["text"]), result["json"], result["mismatches"])
