"""`gpudiff doctor`: tries each thing that gpudiff needs, and names the repair for each fault."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from gpudiff import __version__, _core
from gpudiff.cli import console, debuggers, demo, initfiles
from gpudiff_common.errors import Error
from gpudiff_common.screen import wrapped

_SECONDS = 120
_REINSTALL = "Reinstall gpudiff."
_SAY_LOADER = "python import sys; print('loaded from', sys.modules['gpudiff_gdb.commands'].__file__)"
_SAY_PRELOAD = (
    "python from gpudiff_gdb.program import events; it = gdb.selected_inferior(); "
    "it.pid and print('preloaded:', 'libgpudiff_preload' in open('/proc/%d/maps' % it.pid).read(), "
    "events.preload_faults.get(it.num, ''))"
)


class Result(NamedTuple):
    # A "note" limits what gpudiff can do here. A "FAIL" is something that should work and does not.
    grade: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
    repair: str = ""


def _output_of(command: list[str], folder: Path | None = None) -> str:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=_SECONDS,
            check=False,
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)


def _after(start: str, output: str) -> str | None:
    return next((line[len(start) :].strip() for line in output.splitlines() if line.startswith(start)), None)


def _sockets() -> Result:
    try:
        path = _core.socket_path(f"doctor-{os.getpid()}")
        listener = _core.Listener(path)
    except Error as error:
        return Result("FAIL", "sockets", str(error))
    del listener
    Path(path).unlink(missing_ok=True)
    return Result("ok", "sockets", os.path.dirname(path))


def _driver() -> Generator[Result, None, bool]:
    """Returns whether the example can run on a GPU."""
    try:
        names = [name for _, name in _core.gpus()]
    except Error as error:
        repair = "For device memory, install NVIDIA's driver; in a container, start it with --gpus all."
        grade: Literal["note", "FAIL"] = "FAIL" if os.path.exists("/dev/nvidiactl") else "note"
        yield Result(grade, "driver", f"{error}. Host memory and files still work.", repair)
        return False
    yield Result("ok", "driver", ", ".join(names))
    if not _core.HAS_KERNELS:
        text = "built without a CUDA compiler, so comparisons run on the CPU, and IPC is not tried"
        yield Result("note", "kernels", text, "Put nvcc on PATH, and reinstall gpudiff.")
    return _core.HAS_KERNELS


def _init_file(debugger: str, path: Path) -> Result:
    output = _output_of([debugger, "-batch", "-ex", _SAY_LOADER])
    loaded = _after("loaded from", output)
    if loaded and Path(loaded).parents[1] == initfiles.loader().parent:
        return Result("ok", "  init file", "loads gpudiff")
    if loaded:
        text = f"loads another gpudiff, from {Path(loaded).parents[1]}"
        return Result("note", "  init file", text, "To use this one: gpudiff install")
    if initfiles.has_line(path):
        text = f"{path} has gpudiff's line, but does not load it: gpudiff moved, or an earlier line fails"
        repair = "Mend any error that the debugger starts with, and run: gpudiff install"
        return Result("FAIL", "  init file", text, repair)
    return Result("note", "  init file", f"{path} does not load gpudiff", "Run: gpudiff install")


class _Trial(NamedTuple):
    """One run of the example, up to its report."""

    output: str
    preloaded: str | None  # None if the program did not reach its breakpoint.
    report: dict[str, Any]

    @classmethod
    def of(cls, debugger: str, program: str) -> "_Trial":
        *start, comparison = demo.session()
        commands = [*start, _SAY_PRELOAD, f"{comparison} --json"]
        output = _output_of(demo.command_line(debugger, program, commands), demo.EXAMPLE)
        report = _after('{"', output)
        return cls(output, _after("preloaded:", output), json.loads('{"' + report) if report else {})

    @property
    def final_output(self) -> str:
        lines = self.output.partition('\n{"')[0].strip().splitlines()
        return "\n".join([line for line in lines if line and not line.startswith("ref:")][-5:])

    @property
    def fault(self) -> str | None:
        if self.report.get("mismatches"):
            return None
        # A reference that did not start is the cause of the comparison's own error.
        _, failed, why = self.output.partition("gpu-reference: ")
        return why.partition("\nBreakpoint")[0] if failed else self.report.get("error") or self.final_output


def _on_host(debugger: str) -> Generator[Result, None, bool]:
    """Returns whether all of it worked."""
    trial = _Trial.of(debugger, "matmul-host")
    if trial.preloaded is None:
        repair = (
            "Allow ptrace: in a container, --cap-add SYS_PTRACE; "
            "with Yama, sysctl kernel.yama.ptrace_scope=1. $SHELL must name a working shell."
        )
        yield Result(
            "FAIL", "  ptrace", f"cannot run a program to a breakpoint:\n{trial.final_output}", repair
        )
        return False
    yield Result("ok", "  ptrace", "runs a program to a breakpoint")
    loaded, _, why = trial.preloaded.partition(" ")
    if loaded == "True":
        yield Result("ok", "  preload", "the helper's library gets into the program")
    else:
        repair = f"It must be on a file system that allows execution. Otherwise: {_REINSTALL}"
        yield Result("FAIL", "  preload", why or "the library was not loaded", "" if why else repair)
    if trial.fault:
        repair = f"Mend what it names, and check GPUDIFF_PYTHON if that is set. Otherwise: {_REINSTALL}"
        yield Result("FAIL", "  compare", trial.fault, repair)
    else:
        yield Result("ok", "  compare", "the engine and a reference find the example's bug in host memory")
    return loaded == "True" and not trial.fault


def _on_gpu(debugger: str) -> Result:
    trial = _Trial.of(debugger, "matmul")
    if trial.preloaded is None or trial.fault:
        text = trial.final_output if trial.preloaded is None else str(trial.fault)
        repair = (
            "Check with nvidia-smi that the GPU has room, "
            "and a driver as new as the toolkit that built gpudiff."
        )
        return Result("FAIL", "  IPC", f"the example fails on the GPU:\n{text}", repair)
    route = trial.report["routes"]["actual"]
    if route != "ipc":
        text = "\n".join([f"device memory takes the slower route '{route}'", *trial.report["warnings"]])
        repair = "CUDA IPC needs native Linux, and a compute mode that lets two processes share the GPU."
        return Result("note", "  IPC", text, repair)
    return Result("ok", "  IPC", "the engine maps the program's device memory")


def _attaching() -> Iterator[Result]:
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if os.geteuid() != 0 and scope.exists() and scope.read_text().strip() != "0":
        repair = "To attach to a running one: sudo sysctl kernel.yama.ptrace_scope=0"
        yield Result("note", "attach", "Yama lets a debugger trace only programs that it starts", repair)


def _results() -> Iterator[Result]:
    where = f"{__version__} in {demo.EXAMPLE.parent}, Python {sys.version.split()[0]}"
    yield Result("ok", "gpudiff", where)
    yield _sockets()
    has_gpu = yield from _driver()
    has_any = any(map(shutil.which, debuggers.NAMES))
    for name, init_file in zip(("gdb", "cuda-gdb"), initfiles.files_read(), strict=True):
        try:
            debugger, versions = debuggers.examine(name)
        except Error as error:
            # One debugger is enough.
            yield Result("note" if has_any and not shutil.which(name) else "FAIL", name, str(error))
            continue
        yield Result("ok", name, f"{debugger} ({versions})")
        yield _init_file(debugger, init_file)
        if (yield from _on_host(debugger)) and has_gpu:
            yield _on_gpu(debugger)
    yield from _attaching()


def run() -> int:
    """0 unless something failed."""
    failures = 0
    for result in _results():
        head = f"{result.grade:<6}{result.subject:<13}"
        body = "\n".join(filter(None, [result.text, result.repair]))
        width = console.width()
        body = wrapped(body, width and width - len(head))
        print(head + body.replace("\n", "\n" + " " * len(head)), flush=True)
        failures += result.grade == "FAIL"
    print(f"\n{failures} to repair." if failures else "\nNothing is broken.")
    return 2 if failures else 0
