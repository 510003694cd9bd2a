"""Turns the call stacks in a trace into the user's lines."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from typing import cast

from gpudiff.cli.trace.results import Results
from gpudiff.cli.trace.schema import Event, Verdicts
from gpudiff_common.sites import Place, users_line

_PLACE = re.compile(r"(.*)\n(.*?):(\d+|\?).*\n")


def _places_in(path: str, addresses: tuple[int, ...]) -> dict[int, list[Place]]:
    """For each address, innermost first: a call may be inlined."""
    library = os.path.basename(path)
    if not os.path.isfile(path):
        return {}
    command = ["addr2line", "-afiC", "-e", path, *map(hex, addresses)]
    text = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stdout
    return {
        address: [
            Place(library, function.strip("?"), file if line.strip("?0") else None, int(line.strip("?") or 0))
            for function, file, line in _PLACE.findall(part)
        ]
        for address, part in zip(addresses, re.split(r"(?m)^0x[0-9a-f]+\n", text)[1:], strict=False)
    }


def _events_in(value: object) -> Iterator[Event]:
    if isinstance(value, dict):
        if "frames" in value:
            yield cast(Event, value)
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _events_in(item)


def forget_rebuilt_frames(found: Verdicts, recorded_at: float) -> None:
    """In a file that has changed since the good run was recorded, its addresses would give wrong lines."""
    theirs = [entry["first"] for entry in found["unmatched"] if entry.get("run") == "good"]
    for finding in found["findings"]:
        theirs += [finding["good_launch"], *(entry["good_origin"] for entry in finding["inputs"])]
    for event in theirs:
        paths = {path for path, _ in event.get("frames", ()) if os.path.isfile(path)}
        if any(os.path.getctime(path) > recorded_at for path in paths):
            del event["frames"]


def add_sources(results: Results) -> None:
    """Replaces the "frames" of each launch, copy and fill by its "source"."""
    lists = [results.noise, results.unmatched, results.unchecked, results.remarks, results.last_launches]
    stacks = [
        (it, it["frames"]) for it in _events_in([[finding.json for finding in results.findings], lists])
    ]
    for event, _ in stacks:
        event.pop("frames", None)
    if stacks and not shutil.which("addr2line"):
        results.warn("source lines take addr2line. Install it with: apt install binutils")
        return
    addresses: dict[str, set[int]] = {}
    for path, address in (frame for _, frames in stacks for frame in frames):
        addresses.setdefault(path, set()).add(address)
    known = {path: _places_in(path, tuple(wanted)) for path, wanted in addresses.items()}
    for event, frames in stacks:
        places = [place for path, address in frames for place in known[path].get(address, ())]
        event["source"] = users_line(places, event.get("kernel"))
