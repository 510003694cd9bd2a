"""The four searches, each as the runs that it takes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from gpudiff.cli.trace import traces
from gpudiff.cli.trace.divergence import Divergence, unrepeatable_in
from gpudiff.cli.trace.results import Finding, Results, merge
from gpudiff.cli.trace.runner import JAX_SETTINGS, Runner
from gpudiff.cli.trace.schema import Entry, Event, Facts, Input, Settings, Verdicts
from gpudiff.cli.trace.traces import Run
from gpudiff_common import ranks
from gpudiff_common.errors import Error
from gpudiff_common.syntax.traces import OF_ONE_PROGRAM

_ZEROS: Settings = {"fill": 0, "masks_fill": True}
_ONES: Settings = {"fill": 0xFF, "masks_fill": True, "kind": "uninitialised", "is_same_program": True}
# How long a run with bytes of 0xFF may take, beside one with zeros, before it counts as hung.
_LEAST_SECONDS, _MOST_SLOWDOWN = 60, 20
# Of two findings at one launch, the cause comes before its symptom.
_KINDS = ("unrepeatable", "uninitialised", "diverged", "nonfinite")


def _held_nan(launch: Event, held: Input) -> Entry:
    reason = f"its {held['operand']} held NaN from a write that was not followed"
    return {"kernel": launch["kernel"], "reason": reason, "launches": 1, "first": launch}


class Searches:
    def __init__(self, runner: Runner, program: Sequence[str], options: Mapping[str, Any]) -> None:
        self.results = Results()
        self.first: Run | None = None
        self._runner, self._program, self._options = runner, program, options
        self._keeps_going = "keep_going" in options
        self._unrepeatable: set[str] = set()

    def run(self) -> None:
        options = self._options
        wanted = {key for key in OF_ONE_PROGRAM if key in options}
        if not wanted and not {"good", "against", "record"} & options.keys():
            wanted = set(OF_ONE_PROGRAM)
        plain = self._record() if "record" in options else self._against_good_run()
        # A run whose hashes are masked shows NaNs as well as any, which saves one.
        zeros = self._start("hashing", _ZEROS) if "uninit" in wanted and self._may_go_on() else None
        if "nan" in wanted and (plain or zeros or self._may_go_on()):
            self._nans(plain or zeros or self._start("hashing", {}), _ZEROS if zeros and not plain else {})
        if "races" in wanted and self._may_go_on():
            self._races()
        if zeros and self._may_go_on():
            self._uninitialised(zeros)
        self._finish(wanted)

    def _may_go_on(self) -> bool:
        return not self._runner.was_stopped and (self.first is None or bool(self.first.traces))

    def _start(
        self, purpose: str, settings: Settings, folder: Path | None = None, limit: float | None = None
    ) -> Run:
        """The first run is shown and goes to its end. The others end once nothing more can be learned."""
        if (
            self.first
            and self.first.is_one_process()
            and not any(it.name.startswith("rank") for it in self.first)
        ):
            settings = {**settings, "may_end_program": True}
            if self.results.findings and not self._keeps_going:
                settings["last_launch"] = min(finding.number for finding in self.results.findings)
        run = self._runner.run(self._program, purpose, settings, not self.first, folder, limit)
        self.results.take_limits(run)
        if not self.first or self._runner.was_stopped:
            self.results.take_failure(run)
        self.first = self.first or run
        return run

    def _record(self) -> Run:
        folder = Path(ranks.own_folder(self._options["record"]))
        traces.check_recordable(folder, "force" in self._options)
        traces.make_room(folder)
        settings: Settings = {"data": {"all": True}, "repeats": True} if "data" in self._options else {}
        run = self._start("recording", settings, folder)
        self.results.recorded = str(folder)
        return run

    def _against_good_run(self) -> Run | None:
        def start_good(purpose: str, settings: Settings) -> Run:
            return self._runner.run(
                ["sh", "-c", self._options["good"]], f"the good program, {purpose}", settings
            )

        if "against" in self._options:
            good = traces.open_recorded(Path(ranks.own_folder(self._options["against"])))
            self._select_as_recorded(good)
        elif "good" in self._options:
            good = start_good("hashing", {})
        else:
            return None
        if good.failure or not good.traces:
            raise Error(f"the good program {good.failure or 'launched no kernel.'}")
        if any(trace.survey["failed"] or "ended" not in trace.latest for trace in good):
            self.results.warn(
                "the good run did not come to a regular end, so its last launches may be missing"
            )
        test = self._start("hashing", {})
        again = start_good if "good" in self._options else None
        Divergence(self._runner, self.results, {"kind": "diverged"}, test, good, self._start, again).search()
        return test

    def _select_as_recorded(self, good: Run) -> None:
        """Launches that the recording lacks would be taken for others of the same name."""
        recorded, settings = next(iter(good)).latest.get("selection", {}), self._runner.settings
        for key, option in (("kernels", "--kernels"), ("first_launch", "--from"), ("last_launch", "--to")):
            asked = settings.get(key)
            if asked and recorded.get(key) and asked != recorded.get(key):
                raise Error(
                    f"{good.folder} was recorded with another {option}, which is used again. Leave it out."
                )
        if any(recorded.values()):
            settings.update(cast(Settings, {key: value for key, value in recorded.items() if value}))
            self.results.warn(f"{good.folder} holds only some of the launches, so only those were compared")

    def _nans(self, run: Run, settings: Settings) -> None:
        suspects = {trace.name: trace.survey["nans"]["findings"] for trace in run}
        numbers = {
            name: [it["launch"]["number"] for it in found] for name, found in suspects.items() if found
        }
        again = None
        if numbers and not self._runner.was_stopped:
            again = self._start("reading the NaNs", {**settings, "nan_launches": numbers})
        for trace in run:
            self.results.count_checked("nonfinite", trace.survey["finished"])
            merge(self.results.unchecked, trace.survey["nans"]["unchecked"], trace)
            notes = again.traces[trace.name].notes("nan") if again and trace.name in again.traces else []
            seen = {(note["nan"]["launch"], note["nan"]["symbol"]): note["nan"] for note in notes}
            for finding in suspects[trace.name]:
                launch, digest = finding["launch"], finding.pop("digest")
                note = seen.get((launch["number"], launch["symbol"]), {})
                if "evidence" in note:
                    finding.update(
                        {
                            "argument": note["argument"],
                            "operand": note["operand"],
                            "evidence": note["evidence"],
                            "nan": finding["nan"] or note["input"],
                        }
                    )
                elif digest in note.get("digests", ()):
                    # The same bytes, read in full, hold no new NaN.
                    if held := note["input"]:
                        merge(self.results.unchecked, [_held_nan(launch, held)], trace)
                    continue
                elif again and not self._runner.was_stopped:
                    finding["reproduced"] = False
                self.results.findings.append(Finding(finding, trace.name, settings))

    def _races(self) -> None:
        run = self._start("repeating launches", {"repeats": True})
        self._unrepeatable = unrepeatable_in(run)
        if self.first and not self.first.has_failed:
            self.results.take_failure(run, "the run with repeats")
        for trace in run:
            nothing: Verdicts = {"checked": 0, "findings": [], "noise": [], "unchecked": []}
            found = trace.latest.get("repeats", nothing)
            self.results.count_checked("unrepeatable", found["checked"])
            self.results.findings += [Finding(finding, trace.name, {}) for finding in found["findings"]]
            merge(self.results.noise, found["noise"], trace)
            merge(self.results.unchecked, found["unchecked"], trace)

    def _uninitialised(self, zeros: Run) -> None:
        def start_zeros(purpose: str, settings: Settings) -> Run:
            return self._start(purpose, {**_ZEROS, **settings})

        def start_ones(purpose: str, settings: Settings) -> Run:
            return self._start(
                purpose, settings, limit=round(_LEAST_SECONDS + _MOST_SLOWDOWN * zeros.seconds)
            )

        runner = self._runner
        ones = start_ones("with other bytes in new memory", _ONES)
        if runner.was_interrupted or (runner.was_stopped and not ones.traces):
            return
        # The bytes may be why it never ended. The search goes on, since its runs end at their first finding.
        has_hung = runner.was_stopped and ones.seconds > 2 * zeros.seconds
        runner.was_stopped = runner.was_stopped and not has_hung
        known = len(self.results.findings)
        Divergence(
            runner,
            self.results,
            _ONES,
            ones,
            zeros,
            start_ones if has_hung else self._start,
            start_zeros,
            self._unrepeatable,
        ).search()
        if ones.has_failed and not zeros.has_failed and len(self.results.findings) == known:
            self._blame_failure(ones, zeros, has_hung)

    def _blame_failure(self, ones: Run, zeros: Run, has_hung: bool) -> None:
        """An index that nothing wrote is -1 in that run, so its kernel may fault or never end."""
        for trace in ones:
            launch, theirs = trace.first_unfinished, zeros.traces.get(trace.name)
            # A launch may also be unfinished because the host crashed while it ran.
            is_gpus = (
                has_hung
                or "CUDA_ERROR" in trace.latest.get("failure", "")
                or "SIGABRT" in (ones.failure or "")
            )
            if launch and is_gpus and theirs and not theirs.first_unfinished:
                finding: Facts = {
                    "kind": "uninitialised",
                    "launch": launch,
                    "argument": None,
                    "operand": None,
                }
                self.results.findings.append(Finding(finding | {"unfinished": True}, trace.name, _ONES))
                return
        self.results.take_failure(ones, "the run with other bytes in new memory")

    def _finish(self, wanted: set[str]) -> None:
        results = self.results
        results.findings.sort(key=lambda it: (it.number, _KINDS.index(it.json["kind"])))
        if results.findings and not self._keeps_going:
            del results.findings[1:]
            last = results.findings[0].number
            for entries in (results.unmatched, results.noise):
                entries[:] = [it for it in entries if it["first"].get("number", 0) <= last]
        if self.first and any(trace.latest.get("uses_jax") for trace in self.first):
            chosen = ", ".join(f"{name}={value}" for name, value in JAX_SETTINGS.items())
            results.warn(f"JAX ran with {chosen}, unless those were set")
        if not results.launches:
            results.errors.append("the program launched no kernel that gpudiff saw, so nothing was checked.")
        elif not (results.recorded and not wanted) and not any(results.checked.values()):
            results.errors.append("no launch could be checked.")
