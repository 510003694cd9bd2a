"""`gpu-status`"""

from __future__ import annotations

import sys
from typing import Callable, NamedTuple

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import EngineStatus, Output
from gpudiff_common.protocol.peers import ListNames, Status
from gpudiff_common.syntax import usages

from .. import engine, references, snapshots
from ..program import cuda_gdb
from ..program.driver import Driver
from ..program.placement import Placement
from ..program.process import Process
from .output import show


class _Section(NamedTuple):
    text: str
    details: dict[str, object]  # What else --json shows.


def _held(resources: dict[str, int]) -> str:
    return "holds " + (
        ", ".join(f"{name}: {count}" for name, count in resources.items() if count) or "nothing on a GPU"
    )


def _debugger() -> _Section:
    name = "cuda-gdb" if cuda_gdb.is_present() else "gdb"
    return _Section(f"{name} (gdb {gdb.VERSION}), Python {sys.version.split()[0]}", {"name": name})


def _helper() -> _Section:
    driver = Driver(Process(), [], [])
    fault = driver.why_silent()
    if fault:
        raise Error(fault)
    resources = driver.ask(Status()).resources
    return _Section(f"running; {_held(resources)}", {"resources": resources})


def _engine() -> _Section:
    status = engine.run(EngineStatus())
    gpus = status.gpu_fault or ", ".join(status.gpus)
    kernels = "" if status.kernels else "; built without GPU kernels, so it compares on the CPU"
    return _Section(f"process {status.pid}; {gpus}{kernels}; {_held(status.resources)}", status.as_json())


def _reference() -> _Section:
    listing, resources = references.ask(ListNames(), 2), references.ask(Status(), 2).resources
    names = list(listing.names)
    text = f"process {listing.pid}; {len(names)} published; {_held(resources)}"
    return _Section(text, {"pid": listing.pid, "names": names, "resources": resources})


def _routes() -> _Section:
    process = Process()
    routes = Placement(process, Driver(process, [], [])).routes()
    lines = [f"{route}: {fault or 'yes'}" for route, fault in routes.items()]
    return _Section("\n".join(lines), {"available": [route for route, fault in routes.items() if not fault]})


def _snapshots() -> _Section:
    return _Section(", ".join(snapshots.kept) or "none", {"names": list(snapshots.kept)})


_SECTIONS: dict[str, Callable[[], _Section]] = {
    "debugger": _debugger,
    "helper": _helper,
    "engine": _engine,
    "reference": _reference,
    "routes": _routes,
    "snapshots": _snapshots,
}


def run(line: str) -> None:
    options = usages.STATUS.parse(line.split(), int).options
    lines, report = [], {}
    for name, describe in _SECTIONS.items():
        try:
            section, is_ok = describe(), True
        except Error as error:
            section, is_ok = _Section(str(error), {}), False
        lines.append(f"{name:<11}" + section.text.replace("\n", "\n" + " " * 11))
        report[name] = {"ok": is_ok, "text": section.text, **section.details}
    show(Output(text="\n".join(lines), report=report), options)
