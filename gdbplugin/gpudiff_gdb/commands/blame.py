"""`gpu-blame`"""

from __future__ import annotations

import json
import tempfile
from typing import Any

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import FindElement
from gpudiff_common.protocol.operands import FileOperand, NumberOperand, ReferenceOperand, SnapshotOperand
from gpudiff_common.syntax import requests, usages

from .. import scopes, terminal
from ..blame import arrival, suspects
from ..blame.messages import Listing
from ..blame.runs import Runs
from ..job import Job
from ..program import cuda_gdb, rerun


def run(line: str) -> None:
    job = Job()
    words, options = job.parse(usages.BLAME, line)
    if options.get("list") and "stop" in options:
        raise Error("--list stops in no writer, so it cannot go with --stop.")
    if "stop" in options and not cuda_gdb.is_present():
        raise Error("only cuda-gdb can stop in a writer. Leave out --stop to list them.")
    suspect = _suspect(job, words, options)
    rerun.ask_to_discard("gpu-blame")
    suspects.note_question(suspect)

    def show(text: str) -> None:
        if not options.get("json"):
            terminal.write(text + "\n")
            gdb.flush()

    with tempfile.TemporaryDirectory(prefix="gpudiff-blame-") as directory, scopes.Undo() as undo:
        rerun.set_environment(suspect.added_variables, undo)
        runs = Runs(suspect, directory)
        listing = runs.list_writers(will_stop=cuda_gdb.is_present() and not options.get("list"))
        show(listing["text"])
        report, number = listing["json"], _chosen(listing, options)
        failure = _why_not_stoppable(listing, options["stop"]) if "stop" in options else None
        if number is not None and (stop := listing["stops"][number - 1]):
            failure = runs.stop_at(stop)
            if not failure:
                show(arrival.arrive(stop))
        elif not gdb.selected_inferior().pid:
            runs.run_to_users_stop()
    if failure:
        report["warnings"].append(f"gpu-blame could not stop there: {failure}.")
        show(f"warning: {report['warnings'][-1]}")
    if options.get("json"):
        terminal.write(json.dumps({**report, "stopped": None if failure else number}) + "\n")
    elif gdb.selected_inferior().pid:
        gdb.write(scopes.run("frame"))


def _suspect(job: Job, words: list[str], options: dict[str, Any]) -> suspects.Suspect:
    if not words:
        if given := options.keys() & {"at", "dtype", "strides", "order", "shape"}:
            raise Error(f"--{min(given)} needs an operand: gpu-blame OPERAND --at I,J")
        return suspects.default("stop" in options)
    suspects.require_rerunnable()
    operand = requests.read_as(job.operand(words[0]), options)
    if isinstance(operand, (FileOperand, NumberOperand, ReferenceOperand, SnapshotOperand)):
        raise Error(f"{operand.label} is not in the program. Name the program's own buffer.")
    request = FindElement(operands=(operand,), options=requests.options_of(options), index=options.get("at"))
    return suspects.at_this_stop(job.run(request))


def _why_not_stoppable(listing: Listing, number: int) -> str | None:
    stops = listing["stops"]
    if number > len(stops):
        return f"there is no writer {number}, as the list has {len(stops)}"
    return None if stops[number - 1] else f"writer {number} is no launch, copy or fill"


def _chosen(listing: Listing, options: dict[str, Any]) -> int | None:
    """The number of the writer to stop at."""
    if options.get("list") or not cuda_gdb.is_present():
        return None
    number: int | None = options.get("stop") or listing["default_stop"]
    return None if number is None or _why_not_stoppable(listing, number) else number
