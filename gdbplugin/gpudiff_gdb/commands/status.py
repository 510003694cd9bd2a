"""`gpu-status`"""

from __future__ import annotations

import json
import sys
from typing import Any, Callable, Dict

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.syntax import usages

from .. import engine, references, snapshots
from ..program import cuda_gdb
from ..program.driver import Driver
from ..program.placement import Placement
from ..program.process import Process
from .output import show

# Each has a "text", and whatever else a script may want.
Section = Dict[str, Any]


def _held(resources: dict[str, int]) -> str:
    return "holds " + (
        ", ".join(f"{name}: {count}" for name, count in resources.items() if count) or "nothing on a GPU"
    )


def _debugger() -> Section:
    name = "cuda-gdb" if cuda_gdb.is_present() else "gdb"
    return {"text": f"{name} (gdb {gdb.VERSION}), Python {sys.version.split()[0]}", "name": name}


def _helper() -> Section:
    driver = Driver(Process(), [], [])
    fault = driver.why_silent()
    if fault:
        raise Error(fault)
    resources = driver.ask({"op": "status"})["resources"]
    return {"text": f"running; {_held(resources)}", "resources": resources}


def _engine() -> Section:
    status = engine.run({"op": "status"})
    gpus = status["gpu_fault"] or ", ".join(status["gpus"])
    kernels = "" if status["kernels"] else "; built without GPU kernels, so it compares on the CPU"
    del status["version"], status["reply_to"]
    return {"text": f"process {status['pid']}; {gpus}{kernels}; {_held(status['resources'])}", **status}


def _reference() -> Section:
    listing, resources = references.ask({"op": "list"}, 2), references.ask({"op": "status"}, 2)["resources"]
    names = list(listing["names"])
    text = f"process {listing['pid']}; {len(names)} published; {_held(resources)}"
    return {"text": text, "pid": listing["pid"], "names": names, "resources": resources}


def _routes() -> Section:
    process = Process()
    routes = Placement(process, Driver(process, [], [])).routes()
    lines = [f"{route}: {fault or 'yes'}" for route, fault in routes.items()]
    return {"text": "\n".join(lines), "available": [route for route, fault in routes.items() if not fault]}


def _snapshots() -> Section:
    return {"text": ", ".join(snapshots.kept) or "none", "names": list(snapshots.kept)}


_SECTIONS: dict[str, Callable[[], Section]] = {
    "debugger": _debugger,
    "helper": _helper,
    "engine": _engine,
    "reference": _reference,
    "routes": _routes,
    "snapshots": _snapshots,
}


def run(line: str) -> None:
    options = usages.STATUS.parse(line.split(), int).options
    sections = {}
    for name, describe in _SECTIONS.items():
        try:
            sections[name] = {"ok": True, **describe()}
        except Error as error:
            sections[name] = {"ok": False, "text": str(error)}
    lines = [
        f"{name:<11}" + section["text"].replace("\n", "\n" + " " * 11) for name, section in sections.items()
    ]
    show({"text": "\n".join(lines), "json": json.dumps(sections)}, options)
