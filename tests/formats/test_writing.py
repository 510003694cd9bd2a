"""A file is written whole or not at all, and replaces nothing unasked."""

import errno
import os
import resource
import signal
import subprocess
import sys

import numpy as np
import pytest

from formats.support import assert_same, item, load, save
from gpudiff import formats
from gpudiff.errors import Error
from gpudiff.formats import atomic

ARRAY = np.arange(4, dtype=np.uint8)


@pytest.fixture(params=["unnamed files", "neither those nor links"])
def file_system(request, monkeypatch):
    def no_link(*args, **options):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param != "unnamed files":
        monkeypatch.setattr(atomic, "_open_unnamed", lambda directory: None)
        monkeypatch.setattr(os, "link", no_link)


def interrupted_by(action):
    def chunks():
        yield memoryview(b"ab")
        action()
        yield memoryview(b"cd")

    return [formats.Item("a", "uint8", (4,), chunks())]


def test_force_replaces_and_keeps_the_mode(tmp_path, file_system):
    path = save(tmp_path / "a.npy", a=ARRAY)
    path.chmod(0o600)
    assert_same(load(save(path, force=True, a=ARRAY + 1)), ARRAY + 1)
    assert path.stat().st_mode & 0o777 == 0o600
    assert os.listdir(tmp_path) == ["a.npy"]


def test_the_refusal_comes_before_any_chunk(tmp_path):
    path, (unread,) = save(tmp_path / "a.npy", a=ARRAY), interrupted_by(lambda: None)
    with pytest.raises(Error, match="--force"):
        formats.write(str(path), [unread], force=False)
    assert len(list(unread.chunks)) == 2


def test_a_file_that_appears_meanwhile_is_kept(tmp_path, file_system):
    path = tmp_path / "a.npy"
    with pytest.raises(Error, match="--force"):
        formats.write(str(path), interrupted_by(lambda: path.write_text("theirs")), force=False)
    assert (path.read_text(), os.listdir(tmp_path)) == ("theirs", ["a.npy"])


@pytest.mark.parametrize("suffix", formats.WRITE_SUFFIXES)
def test_an_interruption_leaves_the_old_file(tmp_path, file_system, suffix):
    if suffix == ".png":
        pytest.importorskip("matplotlib")
    path = tmp_path / f"a{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        formats.write(str(path), interrupted_by(lambda: signal.default_int_handler(2, None)), force=True)
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", [path.name])


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".safetensors", ".csv"])
def test_no_room(tmp_path, file_system, suffix):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(Error, match="nothing was written"):
            save(tmp_path / f"a{suffix}", a=np.ones(500))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(tmp_path) == []


def test_a_killed_writer_leaves_nothing(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("the file system has no unnamed files")
    script = """
import os
from gpudiff import formats
def chunks():
    yield memoryview(bytes(1 << 20))
    os.kill(os.getpid(), 9)
formats.write("a.npy", [formats.Item("a", "uint8", (1 << 21,), chunks())], force=True)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    assert subprocess.call([sys.executable, "-c", script], cwd=tmp_path, env=environment) == -signal.SIGKILL
    assert os.listdir(tmp_path) == []


def test_a_symbolic_link_is_written_through(tmp_path):
    link = tmp_path / "link.npy"
    link.symlink_to("target.npy")
    with pytest.raises(Error, match="--force"):
        save(link, a=ARRAY)
    save(link, force=True, a=ARRAY)
    assert link.is_symlink()
    assert_same(load(tmp_path / "target.npy"), ARRAY)


def test_force_does_not_replace_a_fifo(tmp_path):
    os.mkfifo(tmp_path / "a.npy")
    with pytest.raises(Error, match="FIFO"):
        save(tmp_path / "a.npy", force=True, a=ARRAY)


@pytest.mark.parametrize(
    ("file", "names", "message"),
    [
        ("a.pt", ["a"], "must end in"),
        ("missing/a.npy", ["a"], "does not exist"),
        ("a.npy", [], "no array"),
        ("a.npy", ["a", "b"], "use .npz"),
        ("a.npz", ["a", "a"], "two arrays are named 'a'"),
        ("a.npz", ["../a"], "cannot name"),
        ("a.npz", [""], "cannot name"),
        ("a.csv", ["a", "\x1b[0m"], r"'\\x1b\[0m' cannot name"),
        ("a.safetensors", ["__metadata__"], "reserves"),
    ],
)
def test_refusals(tmp_path, file, names, message):
    with pytest.raises(Error, match=message):
        formats.write(str(tmp_path / file), [item(ARRAY, name) for name in names], force=False)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("size", [3, 5])
def test_chunks_must_fill_the_shape(tmp_path, size):
    with pytest.raises(Error, match=f"gave {size} bytes"):
        items = [formats.Item("a", "uint8", (4,), [memoryview(bytes(size))])]
        formats.write(str(tmp_path / "a.npy"), items, force=False)
    assert os.listdir(tmp_path) == []
