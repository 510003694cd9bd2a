"""Who can reach a reference, and what it does with what it is sent."""

import json
import os
import socket
import struct
import subprocess
import sys

import numpy as np
import pytest

import gpudiff
from gpudiff import _core
from support.debugger import running

SERVE = [sys.executable, "-c", "import gpudiff, numpy; gpudiff.serve(a=numpy.arange(4.0), same=lambda a: a)"]


class Wire:
    """Speaks just enough of ZeroMQ's framing to send what our own client never would."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(20)
        self.socket.connect(str(path))
        self.stream = self.socket.makefile("rb")
        self.socket.sendall((b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(64, b"\0"))
        self.stream.read(64)
        self.send(b"\x05READY\x0bSocket-Type\0\0\0\x06DEALER", flags=4)
        self.receive()

    def send(self, frame, flags=0):
        self.socket.sendall(struct.pack(">BQ", flags | 2, len(frame)) + frame)

    def receive(self):
        flags = self.stream.read(1)[0]
        frame = self.stream.read(int.from_bytes(self.stream.read(8 if flags & 2 else 1), "big"))
        return [frame, *(self.receive() if flags & 1 else [])]

    def ask(self, head):
        self.send(head if isinstance(head, bytes) else json.dumps({"version": 2, "id": 7} | head).encode())
        head, *payload = self.receive()
        return json.loads(head) | {"payload": b"".join(payload)}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "r"
    with running(*SERVE, env={"GPUDIFF_REFERENCE": str(path)}) as process:
        process.path = path
        yield process


def test_another_version_is_refused_by_name(reference):
    reply = Wire(reference.path).ask({"op": "list", "version": 1})
    assert reply["reply_to"] == 7
    assert "version 2 and the other version 1. Install the same gpudiff" in reply["error"]


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (b"\xff\0", "not a JSON object"),
        (b"[" * 100_000, "nests deeper"),
        (b" " * ((64 << 20) + 1), "larger than the limit"),
        ({"op": 1}, "string"),
        ({"op": "eval"}, "unknown request"),
    ],
    ids=["bytes", "deep", "large", "mistyped", "unknown"],
)
def test_bad_messages_are_refused(reference, message, words):
    wire = Wire(reference.path)
    assert words in wire.ask(message)["error"]
    assert "a" in wire.ask({"op": "list"})["names"]


def test_without_shared_memory_only_the_published_bytes_travel(reference):
    wire = Wire(reference.path)
    array = wire.ask({"op": "lookup", "name": "a"})

    def read(size):
        gather = {"address": array["address"], "run": size, "steps": []}
        return wire.ask(
            {
                "op": "read",
                "lease": array["lease"],
                "gather": gather,
                "window": {"path": "/nowhere", "token": "x"},
            }
        )

    assert read(32)["payload"] == np.arange(4.0).tobytes()
    assert "outside the published array" in read(33)["error"]


def test_nothing_listens_on_tcp(reference):
    own = {os.readlink(f"/proc/{reference.pid}/fd/{fd}") for fd in os.listdir(f"/proc/{reference.pid}/fd")}
    with open("/proc/net/unix") as table:
        local = {f"socket:[{line.split()[6]}]" for line in table}
    sockets = {name for name in own if name.startswith("socket:")}
    assert sockets and sockets <= local


def test_a_second_reference_does_not_take_the_name(reference):
    second = subprocess.run(
        SERVE, env=os.environ | {"GPUDIFF_REFERENCE": str(reference.path)}, capture_output=True, text=True
    )
    assert "another reference is already running" in second.stderr


def test_a_long_directory_and_a_stale_socket(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUDIFF_SOCKET_DIR", str(tmp_path / ("long" * 40)))
    for _ in range(2):
        with running(*SERVE):
            assert gpudiff.compare("ref:same(ref:a)", np.arange(4.0)).match
    assert (tmp_path / ("long" * 40)).stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("plant", ["open", "link", "file", "foreign"])
def test_a_planted_directory_is_refused(tmp_path, monkeypatch, plant):
    path = tmp_path / "sockets"
    if plant == "file":
        path.touch(0o600)
    elif plant == "link":
        path.symlink_to(tmp_path)
    else:
        path.mkdir()
        path.chmod(0o755 if plant == "open" else 0o700)
    if plant == "foreign":
        if os.geteuid():
            pytest.skip("only root can give a directory away")
        os.chown(path, 12345, 12345)
    monkeypatch.setenv("GPUDIFF_SOCKET_DIR", f"{path}/")
    with pytest.raises(gpudiff.Error, match="only you can enter"):
        _core.socket_path("engine-1")


@pytest.mark.parametrize("name", ["../up", ".", "", "x" * 200])
def test_names_stay_inside_the_directory(name):
    with pytest.raises(gpudiff.Error, match="cannot name a socket"):
        _core.socket_path(name)
