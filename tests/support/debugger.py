"""Runs a real debugger, a fresh one each time, with the installed plugin."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time

import pytest

from gpudiff.cli.initfiles import loader

AT_STOP = ("break stop_here", "run", "up")
_MARK = "<<<next command>>>"


def command_line(debugger, program, arguments=(), before=()):
    start = [f"source {loader()}", "set breakpoint pending on", "set confirm off", *before]
    target = ["--args", program, *arguments] if program else []
    return [debugger, "-nx", "-q", *(word for line in start for word in ("-iex", line))], list(
        map(str, target)
    )


class Transcript:
    """What each command printed. Index it by the command, or by position."""

    def __init__(self, commands, text):
        self.text = text
        outputs = text.split(_MARK + "\n")[1:]
        assert len(outputs) == len(commands), text
        assert not re.search("Python Exception|bug in gpudiff|internal-error", text), text
        self._commands, self._outputs = list(commands), outputs

    def __getitem__(self, command):
        return self._outputs[command if isinstance(command, int) else self._commands.index(command)]

    def all(self, command):
        return [
            output for typed, output in zip(self._commands, self._outputs, strict=True) if typed == command
        ]

    def json(self, command):
        lines = [line for line in self[command].splitlines() if line.startswith("{")]
        assert len(lines) == 1, self.text
        return json.loads(lines[0])

    def value(self, command):
        """What `print` showed."""
        return self[command].partition(" = ")[2].strip()

    def assert_unharmed(self):
        assert "FINISHED UNHARMED" in self.text and re.search("exited normally|detached", self.text), (
            self.text
        )


def debug(debugger, program, commands, *, arguments=(), before=(), env=None, timeout=120):
    head, target = command_line(debugger, program, arguments, before)
    steps = [word for command in commands for word in ("-ex", f"echo {_MARK}\\n", "-ex", command)]
    with subprocess.Popen(
        [*head, "-batch", *steps, *target],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=os.environ | (env or {}),
    ) as process:
        try:
            text = process.communicate(timeout=timeout)[0]
        except subprocess.TimeoutExpired as expired:
            process.kill()
            raise AssertionError(
                f"the debugger hung:\n{(expired.output or b'').decode(errors='replace')}"
            ) from None
    print(
        *(
            f"(gdb) {typed}\n{output}"
            for typed, output in zip(["", *commands], text.split(_MARK + "\n"), strict=False)
        ),
        sep="",
    )
    return Transcript(commands, text)


class Terminal(contextlib.AbstractContextManager):
    """The debugger on a terminal, for what batch mode cannot show."""

    def __init__(self, debugger, program, *, arguments=(), env=None):
        quiet = ["set pagination off", "set style enabled off", "set prompt <ready> "]
        head, target = command_line(debugger, program, arguments, quiet)
        environment = os.environ | {"TERM": "dumb"} | (env or {})
        self.child = pytest.importorskip("pexpect").spawn(
            head[0], head[1:] + target, env=environment, encoding="utf-8", timeout=60, dimensions=(50, 500)
        )
        self.wait()

    def wait(self):
        self.child.expect_exact("<ready>")
        print(self.child.before)
        return self.child.before.replace("\r\n", "\n")

    def run(self, *commands):
        """The output of the last."""
        for command in commands:
            self.child.sendline(command)
            output = self.wait()
        return output.partition("\n")[2]

    def json(self, command):
        return json.loads(next(line for line in self.run(command).splitlines() if line.startswith("{")))

    def __exit__(self, *_):
        self.child.close(force=True)


@contextlib.contextmanager
def running(*command, env=None):
    """A process of the test's own, once it has printed a line."""
    words = [str(word) for word in command]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | (env or {})
    ) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.send_signal(signal.SIGKILL)


def is_gone(pid, within=5):
    deadline = time.monotonic() + within
    while time.monotonic() < deadline:
        try:
            with open(f"/proc/{pid}/stat") as file:
                if file.read().rpartition(") ")[2][0] == "Z":
                    return True
        except OSError:
            return True
        time.sleep(0.02)
    return False
