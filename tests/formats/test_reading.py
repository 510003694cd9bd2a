"""Paths, the choice of format, and files that are not what they claim."""

import io
import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from formats.support import assert_same, load, save
from gpudiff import formats
from gpudiff.dtypes import to_numpy
from gpudiff.errors import Error

ARRAY = np.arange(12, dtype=np.float32).reshape(3, 4)


def npy(header, data=b""):
    return b"\x93NUMPY\x02\x00" + len(header).to_bytes(4, "little") + header.encode() + data


def npy_of(shape, descr="<f4"):
    return npy(f"{{'descr': {descr!r}, 'fortran_order': False, 'shape': {shape}}}", bytes(16))


def tensors(**header):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + bytes(4)


def zipped(content, method=zipfile.ZIP_DEFLATED, name="a.npy"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.safetensors", "a.bin"])
def test_plain_data_is_not_copied(tmp_path, name):
    path = save(tmp_path / name, a=ARRAY)
    with formats.open_array(str(path), dtype="float32") as stored:
        assert os.path.samestat(os.fstat(stored.fd), path.stat())
        assert (stored.nbytes, stored.strides, stored.warnings, stored.precision) == (48, None, [], None)
    stored.close()
    assert stored.fd == -1


def test_fortran_order_is_strides(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(ARRAY))
    with formats.open_array(str(tmp_path / "a.npy")) as stored:
        assert (stored.shape, stored.strides) == ((3, 4), (4, 12))


def test_home_spaces_and_letter_case(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    save("~/my data.NPY", a=ARRAY)
    assert_same(np.load(tmp_path / "my data.NPY"), ARRAY)
    assert_same(load("~/my data.NPY"), ARRAY)


def test_raw_bytes(tmp_path):
    path = tmp_path / "dump"
    path.write_bytes(ARRAY.tobytes())
    assert formats.needs_dtype(str(path), True)
    assert_same(load(path, by_magic=True, dtype="float32"), ARRAY.ravel())
    with pytest.raises(Error, match="--dtype"):
        load(path, by_magic=True)
    with pytest.raises(Error, match="file: before"):
        load(path, dtype="float32")


def test_a_suffix_that_disagrees_with_the_content(tmp_path):
    path = save(tmp_path / "a.npy", a=ARRAY).rename(tmp_path / "a.bin")
    assert not formats.needs_dtype(str(path), True)
    assert_same(load(path, dtype="uint8"), ARRAY)
    with formats.open_array(str(save(tmp_path / "a.csv", a=ARRAY)), by_magic=True, dtype="uint8") as stored:
        assert "raw bytes" in stored.warnings[0]


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn"])
@pytest.mark.parametrize(("file", "saver"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_untyped_elements_take_a_hint_that_fits(tmp_path, name, file, saver):
    array, path = ARRAY.astype(to_numpy(name)), tmp_path / file
    saver(path, array)
    assert formats.needs_dtype(str(path), False)
    assert_same(load(path, dtype=name), array)
    for hint in (None, "float16", "uint8"):
        with pytest.raises(Error, match=f"--ref-dtype {name}"):
            load(path, dtype=hint)


def test_float8_e5m2_from_numpy_save(tmp_path):
    array = ARRAY.astype(to_numpy("float8_e5m2"))
    np.save(tmp_path / "a.npy", array)
    assert_same(load(tmp_path / "a.npy", dtype="float8_e5m2"), array)


def test_a_second_array_in_one_npy_is_pointed_out(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        np.save(file, ARRAY)
        np.save(file, ARRAY)
    with formats.open_array(file.name) as stored:
        assert "176 bytes after the array" in stored.warnings[0]


@pytest.mark.parametrize("name", ["a.npz", "a.safetensors", "a.csv"])
def test_a_missing_key_lists_the_keys(tmp_path, name):
    path = save(tmp_path / name, weight=ARRAY, bias=ARRAY)
    with pytest.raises(Error, match=r":KEY.*'weight', 'bias'"):
        load(path)
    with pytest.raises(Error, match=r"did you mean 'weight'.*'weight', 'bias'"):
        load(path, "wieght")


@pytest.mark.parametrize("name", ["a.npy", "a.bin", "a.csv"])
def test_a_key_where_there_are_none(tmp_path, name):
    path = save(tmp_path / name, a=ARRAY)
    assert formats.keys(str(path)) == []
    with pytest.raises(Error, match="leave out ':a'"):
        load(path, "a")


def test_control_characters_are_escaped(tmp_path):
    np.savez(tmp_path / "a\n.npz", **{"\x1b[2J": ARRAY, "b\u202e": ARRAY})
    with pytest.raises(Error) as caught:
        load(tmp_path / "a\n.npz")
    assert str(caught.value).isprintable()
    assert r"\x1b[2J" in str(caught.value)


BAD_FILES = [
    ("a.npy", b"", "magic"),
    ("a.npy", b"\x93NUMPY\x09\x00", "version 9.0"),
    ("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "limit is 65,536"),
    ("a.npy", npy_of((1 << 40,)), "promises 4,398,046,511,104 bytes and 16 follow"),
    ("a.npy", npy_of((1 << 40, 1 << 40, 0)), r"2\^63"),
    ("a.npy", npy_of((-1,)), "not valid"),
    ("a.npy", npy_of((1,) * 33), "limit is 32"),
    ("a.npy", npy_of((1,), "|O"), "object array"),
    ("a.npy", npy_of((1,), [("x", "<f4"), ("y", "<f4")]), "'x', 'y'"),
    ("a.npy", npy("[" * 5000), "not a valid .npy"),
    ("a.npy", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ("a.npz", zipped(npy_of((1 << 40,))), "cut short"),
    ("a.npz", zipped(npy_of((4,)), zipfile.ZIP_BZIP2), "deflate"),
    ("a.npz", zipped(b"hello", name="notes.txt"), "no arrays"),
    ("a.safetensors", b"\xff" * 16, "limit is 16,777,216"),
    ("a.safetensors", tensors(a=3), "JSON table"),
    ("a.safetensors", tensors(a={"dtype": "F32", "shape": [9], "data_offsets": [0, 36]}), "cut short"),
    ("a.safetensors", tensors(a={"dtype": "F32", "shape": [9], "data_offsets": [0, 4]}), "not a valid"),
    ("a.safetensors", tensors(a={"dtype": "F6_E2M3", "shape": [4], "data_offsets": [0, 3]}), "F6_E2M3"),
    ("a.pt", zipped(b"", name="model/constants.pkl"), "TorchScript"),
    ("a.bin", bytes(6), "6 bytes are not a whole number"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_FILES, ids=[row[2] for row in BAD_FILES])
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(Error, match=message) as caught:
        load(tmp_path / name, dtype="float32")
    assert str(caught.value).startswith(f"{tmp_path / name}: ")


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "compressed.npz", "a.safetensors", "a.csv"])
def test_cut_or_damaged_files_raise_only_error_and_leak_nothing(tmp_path, name):
    path = save(tmp_path / name, a=ARRAY.reshape(2, 2, 3))
    if name.startswith("compressed"):
        np.savez_compressed(path, a=ARRAY)
    whole, descriptors = path.read_bytes(), len(os.listdir("/proc/self/fd"))
    rng = np.random.default_rng(0)
    for position in range(len(whole)):
        # Text that is cut inside its last number is still a file of numbers.
        if name != "a.csv" or position < whole.rindex(b","):
            path.write_bytes(whole[:position])
            with pytest.raises(Error):
                load(path)
        path.write_bytes(whole[:position] + rng.bytes(1) + whole[position + 1 :])
        try:
            assert load(path).size <= ARRAY.size
        except Error as error:
            assert str(error).isprintable()
    assert len(os.listdir("/proc/self/fd")) <= descriptors


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (os.mkfifo, "a FIFO"),
        (os.mkdir, "a directory"),
        (lambda path: os.symlink(os.devnull, path), "a device"),
        (lambda path: None, "no such file"),
    ],
)
def test_what_is_not_a_file(tmp_path, make, message):
    make(tmp_path / "a.npy")
    for function in (formats.open_array, formats.keys, formats.needs_dtype):
        with pytest.raises(Error, match=message):
            function(str(tmp_path / "a.npy"))


def test_pt_without_pytorch(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    (tmp_path / "a.pt").write_bytes(zipped(b"", name="a/data.pkl"))
    with pytest.raises(Error, match="needs PyTorch"):
        load(tmp_path / "a.pt", by_magic=True)


def test_npy_imports_nothing_heavy(tmp_path):
    script = """
import sys
from gpudiff import formats
formats.write("a.npy", [formats.Item("a", "float32", (1,), [memoryview(bytes(4))])], force=False)
formats.open_array("a.npy").close()
print(sorted({"ml_dtypes", "safetensors", "matplotlib", "torch"} & set(sys.modules)))
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment) == b"[]\n"
