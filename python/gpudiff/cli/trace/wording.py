"""The results as text."""

from collections.abc import Iterator

from gpudiff.cli.trace.results import Finding, Results
from gpudiff.cli.trace.schema import Entry, Event, Facts

_MOST_LISTED = 8
_CLEAN = {
    "diverged": "No difference beyond rounding in {}.",
    "nonfinite": "No new NaN seen in {}.",
    "unrepeatable": "No race seen in {}, each run again. A race may not show every time.",
    "uninitialised": "No result changed with the contents of new memory in {}.",
}
_NOISE = {
    "rounding": "differs between the two runs by rounding, at most {:.2g} of its values",
    "atomics": "varies only as the rounding of atomics does, at most {:.2g} of its values",
    "coarse atomics": "varies only as atomic sums do that are 16-bit or cancel, at most {:.2g} of its values",
    "order": "writes the same values in another order",
}


def _launches(count: int) -> str:
    return f"{count:,} launch{'' if count == 1 else 'es'}"


def describe(event: Event) -> str:
    """A launch, a copy, a fill, or whatever else last changed a buffer."""
    place = f", at {event['source']}" if event.get("source") else ""
    if event["operation"] == "launch":
        return f"launch {event['number']:,}, call {event['call']:,} of {event['kernel']}{place}"
    if event["operation"] == "unseen":
        return f"the host or a write that was not followed, before launch {event['after_launch'] + 1:,}"
    when = f"after launch {event['after_launch']:,}" if event["after_launch"] else "before the first launch"
    what = "its allocation" if event["operation"] == "allocation" else f"a {event['operation']}"
    return f"{what} {when}{place}"


def _diverged(finding: Facts) -> Iterator[str]:
    is_same = not finding["inputs"] and not finding["scalars"]
    yield f"gives another {finding['operand']} than in the good run{', from the same inputs' * is_same}."
    good, launch = finding["good_launch"], finding["launch"]
    if (good.get("number"), good.get("kernel")) != (launch["number"], launch["kernel"]):
        yield f"There it is {describe(good)}."
    for key in ("grid", "block"):
        if good.get(key, launch.get(key)) != launch.get(key):
            yield f"Its {key} is {launch.get(key)}, and there {good.get(key)}."
    for scalar in finding["scalars"]:
        yield f"arg:{scalar['argument']} is {scalar['value']}, and there {scalar['good']}."
    for entry in finding["inputs"]:
        yield f"{entry['operand']} already differed. It comes from {describe(entry['origin'])}."


def _nonfinite(finding: Facts) -> Iterator[str]:
    yield f"{'computes with' if finding['nan'] else 'makes'} NaN, and writes it to {finding['operand']}."
    for entry in filter(None, (finding["nan"], finding["inf"])):
        yield f"{entry['operand']} held {entry['value']}, which arose in {describe(entry['origin'])}."


def _unrepeatable(finding: Facts) -> Iterator[str]:
    rest = "and it has no atomics" if finding["has_no_atomics"] else "beyond the rounding of atomics"
    yield f"gives another {finding['operand']} when it is run again on the same inputs, {rest}."


def _uninitialised(finding: Facts) -> Iterator[str]:
    if finding.get("unfinished"):
        yield "faults or hangs only when memory that nothing wrote holds bytes of 0xFF."
        return
    memory = "shared memory" if finding.get("shared") else "memory"
    yield f"computes {finding['operand']} from {memory} that nothing wrote."
    for entry in [] if finding.get("shared") else finding["unwritten"]:
        yield f"{entry['operand']} had {entry['bytes']:,} unwritten bytes of {entry['size']:,}."


_KINDS = {
    "diverged": _diverged,
    "nonfinite": _nonfinite,
    "unrepeatable": _unrepeatable,
    "uninitialised": _uninitialised,
}


def of_finding(finding: Finding, names_process: bool) -> str:
    verb, *details = _KINDS[finding.json["kind"]](finding.json)
    if finding.json.get("reproduced") is False:
        details.append("A second run did not repeat this, so there is no report of its data.")
    subject = describe(finding.json["launch"])
    subject = f"In {finding.process}, {subject}" if names_process else subject[0].upper() + subject[1:]
    return "\n".join(
        filter(None, [f"{subject}, {verb}", *(f"  {it}" for it in details), finding.report_text])
    )


def _listed(title: str, entries: list[Entry], names_process: bool) -> Iterator[str]:
    """The instances of one template make one line."""
    joined: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        key = entry["kernel"], entry["reason"], entry["process"], entry.get("first", {}).get("source")
        known = joined.setdefault(key, {**entry, "launches": 0})
        known["launches"] += entry.get("launches", 1)
        if "largest_error" in entry:
            known["largest_error"] = max(known["largest_error"], entry["largest_error"])
    entries = list(joined.values())
    if entries:
        yield f"{title}:"
    for entry in entries[:_MOST_LISTED]:
        reason = (
            _NOISE[entry["reason"]].format(entry["largest_error"])
            if "largest_error" in entry
            else entry["reason"]
        )
        facts = [
            entry["process"] * names_process,
            entry.get("first", {}).get("source"),
            f"{entry['launches']:,} times" if entry.get("launches", 1) > 1 else "",
        ]
        where = ", ".join(filter(None, facts))
        yield (
            f"  {entry['kernel']}{f' ({where})' if where else ''}: {reason}"
            if entry["kernel"]
            else f"  {reason}"
        )
    if len(entries) > _MOST_LISTED:
        yield f"  and {len(entries) - _MOST_LISTED} more, which --json lists"


def of_clean(kind: str, results: Results) -> str:
    count = results.checked[kind]
    return _CLEAN[kind].format(f"{count:,} of " * (count < results.launches) + _launches(results.launches))


def as_text(results: Results, command: str) -> str:
    several = results.processes > 1
    where = f" of {results.processes} processes" * several
    verdict = {"found": "FOUND", "error": "ERROR", "clean": "nothing found"}[results.status]
    if results.recorded and results.status == "clean" and not results.checked:
        return "\n".join(
            [
                f"{command}: recorded {_launches(results.launches)}{where} in {results.recorded}",
                *_rest(results),
            ]
        )
    lines = [f"{command}: {verdict}, in {_launches(results.launches)}{where}"]
    lines += [of_finding(finding, several) for finding in results.findings]
    if not results.findings:
        lines += [of_clean(kind, results) for kind, count in results.checked.items() if count]
    return "\n".join([*lines, *_rest(results)])


def _rest(results: Results) -> Iterator[str]:
    several = results.processes > 1
    yield from _listed("Noise", results.noise, several)
    yield from _listed("In one run only", results.unmatched, several)
    yield from _listed("Not checked", results.unchecked, several)
    yield from _listed("Worth a look", results.remarks, several)
    yield from (f"warning: {warning}" for warning in results.warnings)
    yield from (f"{'warning' if results.findings else 'error'}: {error}" for error in results.errors)
    if results.last_launches and not results.findings:
        yield "The last launches:"
        for launch in results.last_launches:
            process = f"{launch['process']}: " * several
            yield f"  {process}{describe(launch)}{'' if launch['finished'] else ': did not finish'}"
