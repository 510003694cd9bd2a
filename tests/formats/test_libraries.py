"""The formats that an optional library reads."""

import gzip
import io
import pickle
import sys

import ml_dtypes
import numpy as np
import pytest

from formats.support import assert_same, load
from gpudiff import Error, formats
from gpudiff.formats import copying

MATRIX = np.arange(1, 25, dtype=np.float32).reshape(4, 6) / 7


def write_hdf5(path):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file["w"] = MATRIX


def write_matlab(path):
    with open(path, "wb") as file:
        pytest.importorskip("scipy.io").savemat(file, {"w": MATRIX})


def write_gguf(path, tensors=None):
    writer = pytest.importorskip("gguf").GGUFWriter(path, "test")
    for name, (data, kind) in (tensors or {"w": (MATRIX, None)}).items():
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_onnx(path, weights=None, **options):
    onnx = pytest.importorskip("onnx")
    tensors = [onnx.numpy_helper.from_array(it, name) for name, it in (weights or {"w": MATRIX}).items()]
    model = onnx.helper.make_model(onnx.helper.make_graph([], "g", [], [], tensors))
    onnx.save_model(model, path, "protobuf", **options)


WRITERS = {".h5": write_hdf5, ".mat": write_matlab, ".gguf": write_gguf, ".onnx": write_onnx}
MODULES = {".h5": "h5py", ".mat": "scipy.io", ".gguf": "gguf", ".onnx": "onnx"}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("name", ["a{}", "weights", "model.bin", "wrong.npy", "wrong.txt"])
def test_a_format_is_known_under_any_name(tmp_path, suffix, name):
    path = tmp_path / name.format(suffix)
    WRITERS[suffix](path)
    assert formats.keys(str(path)) == ["w"]
    assert_same(load(path), MATRIX)
    assert_same(load(path, "w", by_magic=True, dtype="int8"), MATRIX)
    with pytest.raises(Error, match="the keys are 'w'"):
        load(path, "v")


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_cut_file_is_an_error(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    WRITERS[suffix](path)
    whole = path.read_bytes()
    for size in range(0, len(whole) - 8, len(whole) // 40):
        path.write_bytes(whole[:size])
        with pytest.raises(Error, match=r"cut short|not a valid|no arrays"):
            load(path)


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_missing_library_is_named(tmp_path, monkeypatch, suffix):
    WRITERS[suffix](tmp_path / "a")
    monkeypatch.setitem(sys.modules, MODULES[suffix], None)
    with pytest.raises(Error, match=f"-m pip install {MODULES[suffix].split('.')[0]}$"):
        load(tmp_path / "a")


def test_hdf5_layouts(tmp_path, monkeypatch):
    h5py = pytest.importorskip("h5py")
    monkeypatch.setattr(copying, "PIECE_BYTES", 16)
    write_hdf5(tmp_path / "other.h5")
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=512, track_order=True) as file:
        file["z/plain"] = MATRIX
        file["z/loop"] = file["z"]
        file.create_dataset("packed", data=MATRIX, compression="gzip", chunks=(3, 2))
        file["swapped"] = MATRIX.astype(">f4")
        file["linked"] = h5py.ExternalLink("other.h5", "w")
        file["dangling"] = h5py.SoftLink("/nothing")
        file["title"] = "text"
        file["complex"], file["flags"], file["scalar"] = MATRIX * 1j, MATRIX > 1, 2.5
        file.create_dataset("unwritten", (3,), "i4", fillvalue=7)
        file["records"] = np.zeros(2, "f4,i4")
    path = tmp_path / "a.h5"
    same = ["z/plain", "packed", "swapped", "linked"]
    assert formats.keys(str(path)) == [*same, "complex", "flags", "scalar", "unwritten", "records"]
    for key in [*same, "/z/plain"]:
        assert_same(load(path, key), MATRIX)
    assert_same(load(path, "complex"), MATRIX * 1j)
    assert_same(load(path, "flags"), MATRIX > 1)
    assert_same(load(path, "scalar"), np.array(2.5))
    assert_same(load(path, "unwritten"), np.full(3, 7, np.int32))
    for key in ("title", "records"):
        with pytest.raises(Error, match="not an array of plain numbers"):
            load(path, key)


def test_hdf5_with_bits_that_numpy_lacks(tmp_path):
    h5py = pytest.importorskip("h5py")
    bfloat16 = h5py.h5t.IEEE_F32LE.copy()
    bfloat16.set_fields(15, 7, 8, 0, 7)
    bfloat16.set_precision(16)
    bfloat16.set_size(2)
    values = np.array([1.5, -2, 3 * 2.0**100], np.float32)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        h5py.Dataset(h5py.h5d.create(file.id, b"w", bfloat16, h5py.h5s.create_simple((3,))))[:] = values
    assert_same(load(tmp_path / "a.h5"), values)


def test_netcdf(tmp_path):
    with pytest.importorskip("netCDF4").Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("y", None)
        file.createDimension("x", 6)
        file.createVariable("u", "f4", ("y", "x"), zlib=True)[:] = MATRIX
        file.createVariable("packed", "i2", ("x",)).scale_factor = 0.5
    assert formats.keys(str(tmp_path / "a.nc")) == ["u", "packed"]
    assert_same(load(tmp_path / "a.nc", "u"), MATRIX)
    with formats.open_array(str(tmp_path / "a.nc"), "packed") as stored:
        assert "without scale_factor" in stored.warnings[0]


MATLAB_ARRAYS = {
    "cube": np.arange(24.0).reshape(2, 3, 4),
    "wave": np.array([[complex(1, np.inf), 2j]], np.complex64),
    "mask": MATRIX > 1,
    "count": np.array([[1], [2]], np.int16),
    "none": np.zeros((0, 3)),
}


@pytest.mark.parametrize("version", ["6", "7", "7.3"])
def test_matlab(tmp_path, version):
    path = tmp_path / "a.mat"
    cells = np.array([MATRIX, "text"], object)
    variables = MATLAB_ARRAYS | {"s": {"inner": {"w": MATRIX}, "name": "x"}, "title": "text", "cells": cells}
    if version == "7.3":
        pytest.importorskip("hdf5storage").savemat(str(path), variables, store_python_metadata=False)
    else:
        pytest.importorskip("scipy.io").savemat(path, variables, do_compression=version == "7")
    assert set(formats.keys(str(path))) == {*MATLAB_ARRAYS, "s.inner.w", "cells"}
    for key, array in (MATLAB_ARRAYS | {"s.inner.w": MATRIX}).items():
        assert_same(load(path, key), array)
    with pytest.raises(Error, match="not a full numeric array"):
        load(path, "cells")


def test_matlab_doubles_that_are_stored_as_bytes(tmp_path):
    buffer = io.BytesIO()
    pytest.importorskip("scipy.io").savemat(buffer, {"w": np.array([[1, 2, 3]], np.uint8)})
    data = bytearray(buffer.getvalue())
    assert data[144] == 9  # The class uint8, which becomes double.
    data[144] = 6
    (tmp_path / "a.mat").write_bytes(data)
    assert_same(load(tmp_path / "a.mat"), np.array([[1.0, 2, 3]]))


def test_gguf_types(tmp_path, monkeypatch):
    gguf = pytest.importorskip("gguf")
    monkeypatch.setattr("gpudiff.formats.gguf.PIECE_BYTES", 2048)
    kinds, random = gguf.GGMLQuantizationType, np.random.default_rng(0)
    values = random.normal(size=(3, 512)).astype(np.float32)
    tensors = {it.name: (gguf.quantize(values, it), it) for it in (kinds.Q4_0, kinds.Q8_0, kinds.BF16)}
    tensors["Q4_K"] = (random.integers(0, 60, (3, 288), np.uint8), kinds.Q4_K)
    write_gguf(tmp_path / "a.gguf", tensors)
    assert_same(load(tmp_path / "a.gguf", "BF16"), values.astype(ml_dtypes.bfloat16))
    assert np.abs(load(tmp_path / "a.gguf", "Q8_0") - values).max() < 0.02
    for name in ("Q4_0", "Q4_K"):
        assert_same(load(tmp_path / "a.gguf", name), gguf.dequantize(*tensors[name]))


def test_onnx_external_data_and_single_tensors(tmp_path):
    weights = {"w": MATRIX, "b": MATRIX.astype(ml_dtypes.bfloat16)}
    write_onnx(tmp_path / "a.onnx", weights, save_as_external_data=True, location="a.data", size_threshold=0)
    for key, array in weights.items():
        assert_same(load(tmp_path / "a.onnx", key), array)
    (tmp_path / "a.data").unlink()
    with pytest.raises(Error, match=r"a\.data"):
        load(tmp_path / "a.onnx", "w")
    for name in ("input_0.pb", "input.bin"):
        tensor = pytest.importorskip("onnx").numpy_helper.from_array(MATRIX, "x")
        (tmp_path / name).write_bytes(tensor.SerializeToString())
        assert_same(load(tmp_path / name), MATRIX)


UNREAD = {
    "gzip": gzip.compress(MATRIX.tobytes()),
    "pickle": pickle.dumps(MATRIX),
    "classic NetCDF": b"CDF\x01" + bytes(28),
    "PNG": b"\x89PNG\r\n\x1a\n" + bytes(24),
}


@pytest.mark.parametrize("kind", UNREAD)
@pytest.mark.parametrize(
    ("name", "by_magic"), [("a", True), ("a.bin", True), ("a.nc", False), ("a.csv", False)]
)
def test_a_format_that_is_not_read_is_named(tmp_path, kind, name, by_magic):
    (tmp_path / name).write_bytes(UNREAD[kind])
    with pytest.raises(Error, match=f"{kind}.*which gpudiff does not read"):
        load(tmp_path / name, by_magic=by_magic, dtype="float32")


def test_a_dump_of_compressed_bytes_opens(tmp_path):
    (tmp_path / "a.bin").write_bytes(UNREAD["gzip"])
    with formats.open_array(str(tmp_path / "a.bin"), by_magic=True, dtype="uint8") as stored:
        assert stored.nbytes == len(UNREAD["gzip"])
        assert "gzip" in stored.warnings[0]


def test_a_title_that_is_also_a_magic(tmp_path):
    (tmp_path / "a.csv").write_text("PAR1,PAR2\n1.5,2.5\n")
    assert_same(load(tmp_path / "a.csv"), np.array([1.5, 2.5]))
