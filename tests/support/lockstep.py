"""Builds and runs the two sides of lockstep."""

import contextlib
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import gpudiff
from support import tools

EXAMPLE = tools.ROOT / "examples" / "lockstep"
AS_REFERENCE = {"GPUDIFF_ROLE": "reference"}


def flags():
    """For g++ and nvcc alike. They change with the headers, so that programs are then built again."""
    headers = b"".join(map(Path.read_bytes, sorted(Path(gpudiff.include_dir()).glob("gpudiff/*"))))
    library = gpudiff.library_dir()
    stamp = f"-DHEADERS_{hashlib.sha1(headers).hexdigest()}"
    return [f"-I{gpudiff.include_dir()}", stamp, f"-L{library}", "-lgpudiff", "-Xlinker", f"-rpath={library}"]


class Side:
    """A process whose output can be read while it runs."""

    def __init__(self, command, env, typed):
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE if typed else subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            env=os.environ | env,
        )

    @property
    def output(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def expect(self, text):
        deadline = time.monotonic() + 120
        while True:
            over = self.process.poll() is not None or time.monotonic() > deadline
            if text in self.output:
                return
            assert not over, self.output
            time.sleep(0.02)

    def type(self, *lines):
        self.process.stdin.write("".join(f"{line}\n" for line in lines).encode())
        self.process.stdin.flush()

    def end(self, status=0):
        """Waits for it, and gives the JSON lines that it printed."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(180)
        assert self.process.returncode == status, self.output
        return [json.loads(line) for line in self.output.splitlines() if line.startswith("{")]

    def close(self):
        with self.process, self._log:
            self.process.kill()


class Stage(contextlib.ExitStack):
    """Starts processes that meet under a name of their own, and ends them."""

    def __init__(self, env=None):
        super().__init__()
        self.env = {"GPUDIFF_REFERENCE": uuid.uuid4().hex[:12]} | (env or {})

    def start(self, *command, env=None, typed=False):
        side = Side(command, self.env | (env or {}), typed)
        self.callback(side.close)
        return side

    def python(self, code, **options):
        return self.start(sys.executable, "-u", "-c", f"import gpudiff, numpy as np\n{code}", **options)

    def gpudiff_run(self, debugger, status, *words, env=None):
        """Gives its results, once it has ended with that status."""
        command = [sys.executable, "-m", "gpudiff", "run", "--debugger", debugger, "--json", *words]
        side = self.start(*command, env=env)
        side.end(status)
        return json.loads(side.output.splitlines()[-1])


def device_program():
    return tools.cuda_program("lockstep_device.cpp", *flags())


def time_checks(checks=10_000, reference="cupy"):
    """The milliseconds that each matching check of 1 MiB of device memory takes, after a warm-up.

    The reference is "cupy" or "c++". Neither side does other work, so this is the cost of a whole round.
    """
    program, count = device_program(), 1 << 18
    with Stage() as stage:
        if reference == "cupy":
            array = f"import cupy\na = (cupy.arange({count}) % 65536).astype('float32')"
            other = stage.python(f"{array}\nfor _ in range({checks} + 10): gpudiff.check(a=a)")
        else:
            other = stage.start(program, "repeat", checks, count, env=AS_REFERENCE)
        lines = stage.start(program, "repeat", checks, count, env={"GPUDIFF_TIMEOUT": "60"}).end()
        other.end()
    return lines[-1]["milliseconds"]
