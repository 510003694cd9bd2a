"""The runs of the program that one `gpu-blame` makes. native/inferior/blame/ has their observers."""

from __future__ import annotations

import os

import gdb

from gpudiff_common.errors import Error

from .. import paths
from ..launches import arming, log
from ..program import cuda_gdb, maps
from ..scopes import Undo
from . import toolkit
from .conversation import DebuggedRun, run_without_debugger
from .messages import Listing, Message, Plan, Stop
from .position import translate
from .suspects import Suspect


class Runs:
    def __init__(self, suspect: Suspect, directory: str) -> None:
        self._suspect = suspect
        self._settings = {
            **suspect.settings(),
            "directory": directory,
            "rewriter": paths.program("rewriter"),
            "tool_path": os.pathsep.join(toolkit.tool_directories()),
        }

    def list_writers(self, will_stop: bool) -> Listing:
        """Where a run to stop in follows anyway, the list is made without the debugger, which is faster."""
        is_debugged = not will_stop or gdb.parameter("follow-fork-mode") == "child"
        plan = None
        while True:
            # A program that ends early without the debugger, as at a trap of its own, is tried with it.
            said: Message = {} if is_debugged else self._list_without_debugger(plan)
            listing = said.get("listing") or self.run_to_users_stop(plan)
            plan = listing["next_plan"]
            if not plan:
                return listing
            if plan["sanitized"]:
                return self._sanitized(listing, plan)

    def _list_without_debugger(self, plan: Plan | None, sanitizer: str = "") -> Message:
        settings = {"kind": "blame-list", **self._settings, "plan": plan}
        if sanitizer:
            settings.update(sanitizer=sanitizer, before_contexts=True)
        pid = gdb.selected_inferior().pid
        return run_without_debugger(settings, maps.of_local(pid, pid) if pid else self._suspect.maps)

    def _sanitized(self, listing: Listing, plan: Plan) -> Listing:
        """The listing of a run under the Sanitizer API, or else the one given, with the reason added."""
        library = toolkit.sanitizer_library()
        said: Message = self._list_without_debugger(plan, library) if library else {}
        if "listing" in said:
            return said["listing"]
        warning = (
            f"the run under the Sanitizer API failed: {said['failure']}"
            if library
            else "NVIDIA's Sanitizer API would find the thread. `pip install 'gpudiff[blame]'` adds it."
        )
        listing["json"]["warnings"].append(warning)
        listing["text"] += f"\nwarning: {warning}"
        return listing

    def run_to_users_stop(self, plan: Plan | None = None) -> Listing:
        """Gives the listing that it makes on the way."""
        with Undo() as undo:
            run = DebuggedRun({"kind": "blame-list", **self._settings, "plan": plan}, undo)
            mishap = run.resume()
            if mishap:
                raise Error(
                    f"the new run {mishap} before it came to your stop. gpu-blame needs a program that does "
                    "the same each time."
                )
            listing = run.said["listing"]
            if run.said["when"] != "before":
                self._go_on_to_place(run, undo)
        return listing

    def _go_on_to_place(self, run: DebuggedRun, undo: Undo) -> None:
        """The observer stops the program if it comes to the next launch or transfer first."""
        position, pid = self._suspect.position, gdb.selected_inferior().pid
        place = position.place
        address = place and translate(place.address, self._suspect.maps, maps.of_local(pid, pid))
        if position.is_before_call:
            run.resume()
        elif place and address:
            point = arming.quietly(lambda: gdb.Breakpoint(f"*{address:#x}", internal=True))
            undo.add(point.delete)
            point.silent = True
            run.resume(lambda: point.hit_count > 0)
            if point.hit_count > 0:
                place.select_frame()

    def stop_at(self, stop: Stop) -> str | None:
        """Gives the reason if it could not stop there."""
        with Undo() as undo:
            run = DebuggedRun({"kind": "blame-stop", **self._settings, "stop": stop}, undo)
            mishap = run.resume(lambda: "trigger" in stop and _is_in_launch(stop["launch"]))
        if mishap:
            return f"the last run {mishap} before it came to that write"
        if run.said.get("event") == "missed":
            return "that thread did not write the element in the last run, as a race can move"
        return None


def _is_in_launch(number: int) -> bool:
    found = log.of(gdb.selected_inferior())
    return cuda_gdb.has_device_focus() and found is not None and found.header.observed_launch == number
