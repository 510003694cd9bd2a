"""Finds the first launch that gives other results than in a good run, beyond rounding.

Hashes of two undisturbed runs show whether, and where, they part. Only then is the good program run again to
keep its data from there on, and the program under test follows that run launch by launch.
"""

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from gpudiff.cli.trace.results import Finding, Results, merge
from gpudiff.cli.trace.runner import Runner
from gpudiff.cli.trace.schema import DataSettings, Entry, Facts, Settings, Verdicts
from gpudiff.cli.trace.sources import forget_rebuilt_frames
from gpudiff.cli.trace.traces import Run

# A bug usually lies at the first difference or soon after, so the first try keeps little.
_FIRST_BYTES = 512 << 20
_MOST_BYTES = 16 << 30
_MOST_ROUNDS = 6

# Runs a program for that purpose, with those settings.
Start = Callable[[str, Settings], Run]
# What the native search gives, for each process.
Outcome = dict[str, Verdicts]


def _symbols(entries: Iterable[Entry]) -> set[str]:
    return {entry["first"]["symbol"] for entry in entries}


def _all(outcome: Outcome, key: Literal["noise", "varying", "unchecked"]) -> list[Entry]:
    return [entry for found in outcome.values() for entry in found[key]]


def _findings(outcome: Outcome) -> list[Facts]:
    return [finding for found in outcome.values() for finding in found["findings"]]


def _noted(run: Run, key: Literal["repeats", "divergence"]) -> Outcome:
    return {trace.name: trace.latest[key] for trace in run if key in trace.latest}


def unrepeatable_in(run: Run) -> set[str]:
    """The kernels whose repeats differed by more than one rounding."""
    repeats = _noted(run, "repeats")
    coarse = [entry for entry in _all(repeats, "noise") if entry["reason"] != "atomics"]
    return {finding["launch"]["symbol"] for finding in _findings(repeats)} | _symbols(coarse)


@dataclass
class Divergence:
    runner: Runner
    results: Results
    # These hold for the run under test. "kind" is that of the findings.
    settings: Settings
    test: Run
    good: Run
    start_test: Start
    start_good: Start | None  # None for a recorded run.
    excused: set[str] = field(default_factory=set)

    def search(self) -> None:
        self._list_lone_processes()
        by_hashes = self._compare(self.test, self.good)
        if not _findings(by_hashes) and not _all(by_hashes, "varying"):
            self._take(by_hashes, self.settings)
        elif self.runner.was_stopped:
            self._take_hashes(by_hashes)
        elif self.start_good:
            self._search_with_runs(by_hashes, self.start_good)
        elif all(trace.has_data for trace in self.good):
            self.excused |= unrepeatable_in(self.good)
            self._conclude(by_hashes, self.good, *self._follow(self.good, is_last=True))
        else:
            self._search_by_hashes(by_hashes)

    def _list_lone_processes(self) -> None:
        for run, other, reason in (
            (self.test, self.good, "this run"),
            (self.good, self.test, "the good run"),
        ):
            for trace in run:
                if trace.name not in other.traces:
                    entry: Entry = {"kernel": None, "reason": f"only {reason} has the process {trace.name}"}
                    merge(self.results.unchecked, [entry], trace)

    def _compare(self, run: Run, good: Run, is_control: bool = False) -> Outcome:
        settings: Settings = {**self.runner.settings, **self.settings}
        settings.update({"excused": sorted(self.excused), "is_control": is_control})
        return {it.name: it.compare(good.traces[it.name], settings) for it in run if it.name in good.traces}

    def _follow(self, good: Run, is_last: bool) -> tuple[Run, Settings]:
        settings: Settings = {
            **self.settings,
            "good_folder": str(good.folder),
            "excused": sorted(self.excused),
        }
        return self.start_test("comparing data", {**settings, "stops_without_data": not is_last}), settings

    def _search_with_runs(self, by_hashes: Outcome, start_good: Start) -> None:
        suspects = _findings(by_hashes)
        sources = [it["good_launch"] for it in suspects] + [it["first"] for it in _all(by_hashes, "varying")]
        sources += [
            entry["good_origin"]
            for it in suspects
            for entry in it["inputs"]
            if "symbol" in entry["good_origin"]
        ]
        room = min(_MOST_BYTES, shutil.disk_usage(self.runner.scratch).free // 2)
        first = min(it.get("number", it.get("after_launch", 0)) for it in sources)
        data: DataSettings = {"all": True, "first_launch": first, "most_bytes": min(_FIRST_BYTES, room)}
        wanted = {it["symbol"] for it in sources}
        repeated = sorted({it["good_launch"]["symbol"] for it in suspects})
        is_last = False
        for attempt in range(1, _MOST_ROUNDS + 1):
            good = start_good("keeping data", {"data": data, "repeats": True, "repeated_symbols": repeated})
            if self.runner.was_stopped:
                return self._take_hashes(by_hashes)
            self.excused |= unrepeatable_in(good)
            run, settings = self._follow(good, is_last)
            if _findings(_noted(run, "divergence")) and self._excuse_varying(good, start_good):
                run, settings = self._follow(good, is_last)
            outcome = _noted(run, "divergence")
            missing = {symbol for found in outcome.values() for symbol in found["missing"]}
            if is_last or not missing or _findings(outcome) or self.runner.was_stopped:
                return self._conclude(by_hashes, good, run, settings)
            is_last = attempt == _MOST_ROUNDS - 1 or (
                attempt > 1 and missing <= wanted and data["all"] is False
            )
            wanted |= missing | _symbols(_all(outcome, "noise"))
            # All of it, where that fits, since each further kernel that rounds otherwise would cost a round.
            fits = sum(trace.survey["changed_bytes"] for trace in self.good) <= room // 4
            data = {"all": fits and attempt == 1, "symbols": sorted(wanted), "most_bytes": room}
            shutil.rmtree(good.folder)

    def _excuse_varying(self, good: Run, start_good: Start) -> bool:
        """Whether the good program differs from itself where repeats did not, as by a random seed."""
        if self.runner.was_stopped or not _all(self._compare(good, self.good, is_control=True), "varying"):
            return False
        control = start_good(
            "checking it against itself", {"good_folder": str(good.folder), "is_control": True}
        )
        varying = _symbols(_all(_noted(control, "divergence"), "varying")) - self.excused
        self.excused |= varying
        return bool(varying) and not self.runner.was_stopped

    def _conclude(self, by_hashes: Outcome, good: Run, run: Run, settings: Settings) -> None:
        outcome = _noted(run, "divergence")
        if not _findings(outcome) and (self.runner.was_stopped or not outcome):
            return self._take_hashes(by_hashes)
        self._take(outcome, settings)
        if _findings(outcome):
            return
        if run.has_failed and not self.test.has_failed:
            self.results.take_failure(run, "a later run of the program")
        explained = _symbols(_all(outcome, "noise") + _all(outcome, "varying") + _all(outcome, "unchecked"))
        explained |= self.excused | _symbols(_all(_noted(good, "repeats"), "noise"))
        if good is not self.good:
            explained |= _symbols(_all(self._compare(good, self.good, is_control=True), "varying"))
        for name, found in by_hashes.items():
            for finding in found["findings"][:1]:
                symbols = {finding["launch"]["symbol"], finding["good_launch"]["symbol"]}
                if finding["inputs"] or explained & symbols:
                    continue
                if self.settings.get("is_same_program"):
                    # The fills are the same each time, so they were not the cause.
                    launch, reason = finding["launch"], "its result varied once, but not with new memory"
                    entry: Entry = {"kernel": launch["kernel"], "reason": reason, "first": launch}
                    merge(self.results.remarks, [entry], self.test.traces[name])
                else:
                    self._add(finding | {"reproduced": False}, name, self.settings)
                    self.results.warn("only hashes were compared, so the difference may be rounding.")

    def _search_by_hashes(self, by_hashes: Outcome) -> None:
        """Without data, only running the program again shows which kernels never give the same bits twice."""
        again = self.start_test("repeating launches", {**self.settings, "repeats": True, "keeps_going": True})
        self.excused |= _symbols(_all(_noted(again, "repeats"), "noise")) | unrepeatable_in(self.good)
        self._take_hashes(self._compare(self.test, self.good))

    def _take_hashes(self, outcome: Outcome) -> None:
        if self.settings.get("is_same_program"):
            for found in outcome.values():
                reason = "its result differs, and the search ended before it could tell why"
                launches = [finding["launch"] for finding in found["findings"]]
                found["unchecked"] += [
                    {"kernel": it["kernel"], "reason": reason, "first": it} for it in launches
                ]
                found["findings"] = []
            self.results.errors.append("the search for uninitialised memory was not finished.")
        self._take(outcome, self.settings)
        if _findings(outcome):
            repair = "" if self.start_good else " Record with --data to tell."
            self.results.warn(f"only hashes were compared, so the difference may be rounding.{repair}")

    def _take(self, outcome: Outcome, settings: Settings) -> None:
        results = self.results
        for name, found in outcome.items():
            if name not in self.test.traces:
                continue
            trace = self.test.traces[name]
            if not self.start_good:
                forget_rebuilt_frames(found, self.good.traces[name].latest.get("started", 0))
            results.count_checked(self.settings["kind"], found["checked"])
            merge(results.noise, found["noise"], trace)
            merge(results.unmatched, found["unmatched"], trace)
            merge(results.unchecked, found["unchecked"] + found["varying"], trace)
            merge(results.remarks, found["remarks"], trace)
            for finding in found["findings"]:
                self._add(finding, name, settings)

    def _add(self, finding: Facts, name: str, settings: Settings) -> None:
        trace, launch = self.test.traces[name], finding["launch"]
        if (finding["inputs"] or finding["scalars"]) and self.test.is_order_uncertain(trace):
            reason = "its inputs differ, but its process may stand for another one of the good run"
            merge(
                self.results.unchecked,
                [{"kernel": launch["kernel"], "reason": reason, "first": launch}],
                trace,
            )
        else:
            self.results.findings.append(Finding(finding, name, settings))
