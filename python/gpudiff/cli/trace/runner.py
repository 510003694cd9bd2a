"""Runs a program once under the tracer."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gpudiff import _core
from gpudiff.cli import initfiles
from gpudiff.cli.trace.replayed_input import ReplayedInput
from gpudiff.cli.trace.schema import Settings
from gpudiff.cli.trace.traces import Run, launches_so_far
from gpudiff_common.errors import Error

# JAX would take most of the GPU as one buffer, and choose its kernels by timing them.
JAX_SETTINGS = {"XLA_PYTHON_CLIENT_ALLOCATOR": "platform", "XLA_FLAGS": "--xla_gpu_autotune_level=0"}
_SECONDS_TO_END = 2
_SECONDS_BETWEEN_LINES = 10
_LINES_OF_OUTPUT = 5


class Runner:
    def __init__(self, scratch: Path, settings: Settings, timeout: float | None, quiet: bool) -> None:
        """`settings` hold for every run. With `quiet`, nothing goes to standard output."""
        self.scratch, self.settings = scratch, settings
        self.runs = 0
        # Once a run had to be ended, no other is started.
        self.was_stopped = self.was_interrupted = False
        self._timeout, self._quiet = timeout, quiet
        self._input = ReplayedInput(scratch / "input")

    def environment(self) -> dict[str, str]:
        """What a traced program gets besides the tracer itself."""
        flags = " ".join(filter(None, [JAX_SETTINGS["XLA_FLAGS"], os.environ.get("XLA_FLAGS")]))
        unset = {name: value for name, value in JAX_SETTINGS.items() if name not in os.environ}
        preloaded = filter(None, [os.environ.get("LD_PRELOAD"), self._library("torch")])
        return {**unset, "XLA_FLAGS": flags, "LD_PRELOAD": ":".join(preloaded)}

    def _library(self, name: str) -> str:
        path = Path(initfiles.loader()).parent / "lib" / f"libgpudiff_{name}.so"
        if not path.exists():
            raise Error(f"{path} is missing. Reinstall gpudiff.")
        if not set(str(path)) & set(" :$"):
            return str(path)
        # LD_PRELOAD has no way to quote these.
        link = self.scratch / path.name
        if not link.is_symlink():
            link.symlink_to(path)
        return str(link)

    def run(
        self,
        command: Sequence[str],
        purpose: str,
        settings: Settings,
        shown: bool = False,
        folder: Path | None = None,
        limit: float | None = None,
    ) -> Run:
        """Its output is `shown`, or else kept for when it fails. The user's timeout overrides `limit`."""
        self.runs += 1
        own = self.scratch / f"run-{self.runs}"
        own.mkdir()
        folder = folder or own
        (own / "settings.json").write_text(json.dumps({**self.settings, **settings, "folder": str(folder)}))
        environment = os.environ | self.environment()
        environment["LD_PRELOAD"] += ":" + self._library("preload")
        environment["GPUDIFF_OBSERVERS"] = json.dumps([{"kind": "trace", "file": str(own / "settings.json")}])
        # A sanitizer's runtime ends the program if a library is ahead of it.
        environment["ASAN_OPTIONS"] = "verify_asan_link_order=0:" + os.environ.get("ASAN_OPTIONS", "")
        with open(own / "output", "wb") as log:
            process = subprocess.Popen(
                command,
                env=environment,
                stdin=self._input.rewind(),
                stdout=(sys.stderr if self._quiet else None) if shown else log,
                stderr=None if shown else log,
                start_new_session=True,
                preexec_fn=_core.die_with_parent,
            )
        self._input.feed(process.stdin)
        progress = _Progress(f"run {self.runs}, {purpose}", folder, shown)
        failure = self._wait(process, progress, self._timeout or limit)
        if failure:
            lines = (own / "output").read_text(errors="replace").splitlines()[-_LINES_OF_OUTPUT:]
            failure = "\n".join(
                [failure + (". Its last output:" if lines else "."), *(f"  {it}" for it in lines)]
            )
        return Run(folder, failure, process.pid, progress.seconds)

    def _wait(
        self, process: "subprocess.Popen[bytes]", progress: "_Progress", limit: float | None
    ) -> str | None:
        try:
            while not _has_ended(process, 0.25):
                progress.show()
                if limit and progress.seconds > limit:
                    return self._stop(process, f"was ended after {limit:g} s")
        except KeyboardInterrupt:
            self.was_interrupted = True
            return self._stop(process, "was interrupted")
        finally:
            progress.clear()
        if process.returncode < 0:
            names = {int(it): it.name for it in signal.Signals}
            return f"was killed by {names.get(-process.returncode, f'signal {-process.returncode}')}"
        return f"exited with status {process.returncode}" if process.returncode else None

    def _stop(self, process: "subprocess.Popen[bytes]", reason: str) -> str:
        """A launcher needs the first signal to end its ranks."""
        self.was_stopped = True
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, KeyboardInterrupt):
                os.killpg(process.pid, number)
                _has_ended(process, _SECONDS_TO_END)
        return reason


def _has_ended(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


class _Progress:
    """A line that is redrawn on a terminal. Beside the program's output, or in a log, a line now and then."""

    def __init__(self, label: str, folder: Path, has_other_output: bool) -> None:
        self._label, self._folder = label, folder
        self._started = time.monotonic()
        self._redraws = os.isatty(2) and not has_other_output
        self._next = 1.0 if self._redraws else _SECONDS_BETWEEN_LINES

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def show(self) -> None:
        if self.seconds < self._next:
            return
        self._next += 0 if self._redraws else _SECONDS_BETWEEN_LINES
        line = (
            f"gpudiff trace: {self._label}: {launches_so_far(self._folder):,} launches, {self.seconds:.0f} s"
        )
        print(f"\r\033[K{line}" if self._redraws else f"{line}\n", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._redraws:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
