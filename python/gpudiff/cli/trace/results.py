"""What the searches have found so far."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gpudiff.cli.trace.schema import Entry, Event, Facts, Settings, Suspect
from gpudiff.cli.trace.traces import Run, Trace


@dataclass
class Finding:
    json: Facts
    process: str
    # The tracer's settings under which a run comes to this launch in the same state.
    settings: Settings
    report_text: str = ""
    # Where its first wrong element lies, for gpu-blame.
    suspect: Suspect | None = None

    @property
    def number(self) -> int:
        return self.json["launch"]["number"]


@dataclass
class Results:
    launches: int = 0
    processes: int = 0
    checked: dict[str, int] = field(default_factory=dict)  # Launches, by the kind of search.
    findings: list[Finding] = field(default_factory=list)
    noise: list[Entry] = field(default_factory=list)
    unmatched: list[Entry] = field(default_factory=list)
    unchecked: list[Entry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    remarks: list[Entry] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    last_launches: list[Event] = field(default_factory=list)
    recorded: str | None = None

    @property
    def status(self) -> str:
        return "found" if self.findings else "error" if self.errors else "clean"

    @property
    def exit_status(self) -> int:
        return ("clean", "found", "error").index(self.status)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def count_checked(self, kind: str, launches: int) -> None:
        self.checked[kind] = self.checked.get(kind, 0) + launches

    def take_limits(self, run: Run) -> None:
        """What this run could not follow, whatever it was searched for."""
        self.launches = max(self.launches, sum(trace.survey["launches"] for trace in run))
        self.processes = max(self.processes, len(run.traces))
        for trace in run:
            merge(self.unchecked, trace.survey["unchecked"], trace)
            whole: list[Entry] = [
                {"kernel": None, "reason": note["unchecked"]} for note in trace.notes("unchecked")
            ]
            merge(self.unchecked, whole, trace)
            refused: list[Entry] = [
                {"kernel": it["kernel"], "reason": f"the driver refused it with {note['error']}", "first": it}
                for note in trace.notes("refused")
                for it in [note["refused"]]
            ]
            merge(self.remarks, refused, trace)
            reason = (
                "it had to wait for another stream that was using one of its buffers, which may hide a race"
            )
            merge(self.remarks, ({**entry, "reason": reason} for entry in trace.survey["ordered"]), trace)
            if trace.latest.get("on_cpu"):
                self.warn(
                    "this build has no kernels for the GPU, so the program waited for the CPU to read buffers"
                )

    def take_failure(self, run: Run, who: str = "the program") -> None:
        """If the run did not end well: how, and at which launches."""
        faults = [f"{who} {run.failure}"] if run.failure else []
        for trace in run:
            if trace.survey["failed"]:
                faults.append(
                    f"the trace of {who} ends early: {trace.latest.get('failure') or 'the disk is full'}."
                )
            elif (launch := trace.first_unfinished) and not run.failure:
                reason = "the process ended before this launch, and those after it, had finished"
                merge(
                    self.unchecked, [{"kernel": launch["kernel"], "reason": reason, "first": launch}], trace
                )
        if faults and not self.last_launches:
            self.last_launches = [
                {**it, "process": trace.name} for trace in run for it in trace.survey["last"]
            ]
        self.errors += [fault for fault in dict.fromkeys(faults) if fault not in self.errors]


def merge(known: list[Entry], entries: Iterable[Entry], trace: Trace) -> None:
    """Several runs meet the same kernels, so each is listed once for each reason."""

    def key(entry: Entry) -> tuple[object, ...]:
        return entry["process"], entry["reason"], entry.get("first", {}).get("symbol")

    seen = set(map(key, known))
    placed: list[Entry] = [{**entry, "process": trace.name} for entry in entries]
    known += [entry for entry in placed if key(entry) not in seen]
