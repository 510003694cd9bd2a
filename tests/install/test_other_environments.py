"""A reference under an interpreter that has no gpudiff, or behind a forwarded socket."""

import contextlib
import glob
import os
import select
import shlex
import socket
import socketserver
import subprocess
import sys
import tarfile
import threading
import venv

import numpy as np
import pytest

from support import tools
from support.debugger import AT_STOP, debug, running
from support.planted import assert_finds_planted


def other_python():
    patterns = ("/usr/bin/python3.*[0-9]", os.path.expanduser("~/.pyenv/versions/3.1[0-9].*/bin/python3"))
    is_other = f"import sys; sys.exit(not (3, 10) <= sys.version_info[:2] != {sys.version_info[:2]})"
    for path in (path for pattern in patterns for path in glob.glob(pattern)):
        if subprocess.run([path, "-c", is_other], capture_output=True).returncode == 0:
            return path
    return pytest.skip("needs a second version of Python")


def test_an_empty_environment_of_the_same_version_borrows_what_it_lacks(gdb, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    script = tmp_path / "reference.py"
    script.write_text("import sys\nprint(sys.prefix)\ndef twice(x):\n    return 2 * x\n")
    np.save(tmp_path / "x.npy", [1.0, 2.0])
    commands = [f"gpu-reference {script}", f"gpu-compare ref:twice({tmp_path}/x.npy) 4 --json"]
    session = debug(gdb, None, commands, env={"VIRTUAL_ENV": str(tmp_path / "env")})
    assert str(tmp_path / "env") in session[0]
    assert session.json(1)["first"] == [{"index": [0], "actual": 2, "expected": 4}]


def test_another_version_gets_the_command_that_installs_gpudiff_there(gdb, tmp_path):
    subprocess.run([other_python(), "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python, script = tmp_path / "env" / "bin" / "python", tmp_path / "reference.py"
    script.touch()
    error = debug(gdb, None, [f"gpu-reference --python {python} {script}"])[0]
    command = error.partition("there too:\n")[2].splitlines()[0]
    *installer, source = shlex.split(command)
    assert str(python) in installer and "install" in installer
    # The build itself would take minutes.
    with tarfile.open(source) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    ours = [
        path for part in ("cmake", "native", "examples/matmul") for path in (tools.ROOT / part).rglob("*.*")
    ]
    needed = {str(path.relative_to(tools.ROOT)) for path in ours if "__pycache__" not in path.parts}
    assert needed | {"pyproject.toml", "CMakeLists.txt", "python/gpudiff/launch.py"} <= names


class Relay(socketserver.BaseRequestHandler):
    """What `ssh -L` does between two sockets."""

    def handle(self):
        with socket.socket(socket.AF_UNIX) as far, contextlib.suppress(ConnectionError):
            far.connect(self.server.target)
            other = {far: self.request, self.request: far}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[source].sendall(data)


def test_a_reference_behind_a_forwarded_socket(gdb, good, private_sockets):
    near, far = f"{private_sockets}/near", f"{private_sockets}/far"
    script = f"import gpudiff, numpy; gpudiff.serve(good=numpy.load({str(good)!r}), same=lambda x: x)"
    checks = ["gpu-compare p ref:good --json", "gpu-compare ref:same(p@n) ref:good --json"]
    with (
        running(sys.executable, "-c", script, env={"GPUDIFF_REFERENCE": far}),
        socketserver.ThreadingUnixStreamServer(near, Relay) as relay,
    ):
        relay.target = far
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        commands = [*AT_STOP, f"gpu-reference --connect {near}", *checks]
        session = debug(gdb, tools.host_program("host.cpp"), commands)
        relay.shutdown()
    for check in checks:
        assert_finds_planted(session.json(check))
