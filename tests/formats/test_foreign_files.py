"""Files that other projects wrote. They are not part of this repository."""

from pathlib import Path

import numpy as np
import pytest
import safetensors

from formats.support import assert_same, load
from gpudiff import formats
from gpudiff.errors import Error

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "formats"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="../shared/formats is absent")


def test_both_orders_match():
    array = load(FOLDER / "npyz/c-order.npy")
    assert (array.dtype, array.shape) == (np.int64, (2, 3, 4))
    assert_same(load(FOLDER / "npyz/f-order.npy"), array)


@pytest.mark.parametrize(
    ("name", "values"),
    [("npyz/plain", [1, 3.5, -6, 2.3]), ("numpy/python3", [1, 1]), ("numpy/win64python2", [1, 1])],
)
def test_values(name, values):
    assert_same(load(FOLDER / f"{name}.npy"), np.array(values, np.float64))


@pytest.mark.parametrize("name", ["compressed", "uncompressed"])
def test_archives(name):
    path = FOLDER / f"npyz/{name}.npz"
    with np.load(path) as expected:
        for key in ("ints", "floats"):
            assert_same(load(path, key), expected[key])
    with pytest.raises(Error, match="'ints', 'floats'"):
        load(path)


def test_a_record_names_its_fields():
    path = FOLDER / "npyz/structured.npy"
    with pytest.raises(Error, match=", ".join(map(repr, np.load(path).dtype.names))):
        load(path)


@pytest.mark.parametrize(("name", "count"), [("model.numpy", 27), ("model", 36), ("model.with_metadata", 36)])
def test_safetensors(name, count):
    path = FOLDER / f"safetensors-jl/{name}.safetensors"
    keys = formats.keys(str(path))
    assert len(keys) == count
    for key, expected in safetensors.deserialize(path.read_bytes()):
        array = load(path, key, by_magic=True)
        assert array.dtype.name == key.rpartition("_")[0]
        assert (list(array.shape), array.tobytes()) == (expected["shape"], expected["data"])


def test_safetensors_values():
    array = load(FOLDER / "safetensors-jl/model.numpy.safetensors", "float32_357")
    assert_same(array, np.arange(105, dtype=np.float32).reshape(3, 5, 7))
