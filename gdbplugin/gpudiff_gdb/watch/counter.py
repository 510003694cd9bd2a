"""Numbers a watch's hits within each run of the program, as a recording does."""

from __future__ import annotations

import contextlib
from collections import Counter

import gdb

from gpudiff_common.errors import Error

from ..program.events import target_kind
from ..scopes import run

# A run is a process that gdb has started or attached to, with those that it forks. It is named by the first
# one's inferior. This has the run of each process that gdb has followed.
_runs: dict[int, int] = {}


def _parent_of(pid: int) -> int | None:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/stat") as file:
        return int(file.read().rpartition(")")[2].split()[1])
    return None


def run_of(inferior: gdb.Inferior) -> int:
    if inferior.pid not in _runs:
        if target_kind(inferior) == "native":
            _runs[inferior.pid] = _runs.get(_parent_of(inferior.pid) or 0, inferior.num)
        else:
            _runs[inferior.pid] = 1  # A remote fork cannot be told from a new run.
    return _runs[inferior.pid]


def _is_replaying() -> bool:
    if "Reverse" in run("show exec-direction"):
        return True
    return gdb.current_recording() is not None and "Replay mode" in run("info record")


class HitCounter:
    def __init__(self) -> None:
        self._hits: Counter[int] = Counter()  # By run.
        # By inferior: its run, and the process in which it hit. `restart` of a checkpoint changes that.
        self._seen: dict[int, tuple[int, int]] = {}
        self._gone_back: set[int] = set()
        self._last_run = 0

    def count(self) -> int:
        """Gives the number of the present hit."""
        inferior = gdb.selected_inferior()
        own_run, pid = self._seen.setdefault(inferior.num, (run_of(inferior), inferior.pid))
        if pid != inferior.pid:
            self._gone_back.add(own_run)
        self._hits[own_run] += 1
        self._last_run = own_run
        return self._hits[own_run]

    def add(self, hits: int) -> None:
        """Hits that the process which was counted last has made without stopping."""
        self._hits[self._last_run] += hits

    def check_order(self) -> None:
        """After count(), where the hit's number decides what it is compared with."""
        own_run = self._seen[gdb.selected_inferior().num][0]
        if own_run in self._gone_back or _is_replaying():
            self._gone_back.add(own_run)
            raise Error(
                "the program has gone back in time, so this watch no longer knows which step it is at. "
                "Start again with `run`, or use gpu-compare here."
            )

    def end(self, inferior: gdb.Inferior, alive: list[gdb.Inferior]) -> int:
        """When a process has ended. Gives the hits of its run, or 0 if that goes on or was miscounted."""
        own_run = self._seen.pop(inferior.num)[0] if inferior.num in self._seen else run_of(inferior)
        if own_run in map(run_of, alive):
            return 0
        hits, has_gone_back = self._hits.pop(own_run, 0), own_run in self._gone_back
        self._gone_back.discard(own_run)
        return 0 if has_gone_back else hits


def _on_new_thread(event: gdb.NewThreadEvent) -> None:
    """Now, since a parent may end before its child's first hit."""
    run_of(event.inferior_thread.inferior)


for _inferior in gdb.inferiors():
    if _inferior.pid:
        run_of(_inferior)
gdb.events.new_thread.connect(_on_new_thread)
