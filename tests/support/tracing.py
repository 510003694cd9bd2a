"""Runs `gpudiff trace`, and plants faults for it to find."""

import json
import shlex
import subprocess
import sys

from support import tools

PROGRAMS = tools.ROOT / "tests" / "trace" / "programs"
# For each fault of programs/faults.hpp: the search, and the kind of its finding.
FAULTS = {
    "wrong": ("--good", "diverged"),
    "nan": ("--nan", "nonfinite"),
    "race": ("--races", "unrepeatable"),
    "unwritten": ("--uninit", "uninitialised"),
    "shared": ("--uninit", "uninitialised"),
}


def run(program, *options, **more):
    command = [sys.executable, "-m", "gpudiff", "trace", *map(str, options), "--", *map(str, program)]
    more = more if "input" in more else {"stdin": subprocess.DEVNULL, **more}
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **more)


def trace(program, *options, **more):
    """The JSON, with the program's output under "output"."""
    done = run(program, "--json", *options, **more)
    print(done.stdout)
    assert done.stdout, done.stderr
    results = json.loads(done.stdout)
    assert done.returncode == {"clean": 0, "found": 1}.get(results.get("status"), 2), done.stderr
    return results | {"output": done.stderr}


def named(results):
    """The kind, launch and kernel of each finding."""
    return [(it["kind"], it["launch"]["number"], it["launch"]["kernel"]) for it in results["findings"]]


def listed(results, key):
    return {entry["kernel"]: entry["reason"] for entry in results[key]}


def search_for(fault, good):
    option = FAULTS[fault][0]
    return [option, shlex.join(map(str, good))] if option == "--good" else [option]
