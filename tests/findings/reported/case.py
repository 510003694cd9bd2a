"""A model of a bug, with what its report should say."""

from collections.abc import Callable
from typing import NamedTuple

PLACES = ("region", "periodic", "profile", "tiles")
ZEROS = {"kind": "constant", "value": 0}


class Case(NamedTuple):
    make: Callable  # From a random generator to actual and expected.
    natures: list
    findings: tuple  # The keys that some finding must have, for each.
    allowed: tuple  # Further kinds that are true of it.
    bounds: list | None
    reason: str
    options: dict

    def faults(self, report):
        """What the report leaves out or should not say."""
        if report.match and self.natures == ["rounding"]:
            return []
        faults = [] if report.nature in self.natures else [f"the nature is {report.nature}"]
        faults += [
            f"no {it}" for it in self.findings if not any(it.items() <= f.items() for f in report.findings)
        ]
        for finding in report.findings:
            is_wanted = any(it.items() <= finding.items() for it in self.findings)
            if not is_wanted and finding["kind"] not in (*self.allowed, "outliers", report.nature):
                faults.append(f"says {finding['text']}")
        if self.bounds and report.bounds != self.bounds:
            faults.append(f"the bounds are {report.bounds}")
        if self.reason not in (report.reason or ""):
            faults.append(f"the reason lacks {self.reason!r}")
        return faults


CASES = {}


def case(natures, *findings, allowed=(), bounds=None, reason="", **options):
    def register(make):
        CASES[make.__name__] = Case(make, natures.split(" or "), findings, allowed, bounds, reason, options)
        return make

    return register
