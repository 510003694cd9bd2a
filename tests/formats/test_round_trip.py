"""Whatever is written reads back equal, here and in the formats' own libraries."""

import csv
import math

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from formats.support import assert_same, item, load, save
from gpudiff import formats
from gpudiff.dtypes import ML_NAMES, NAMES, NUMPY_NAMES, to_numpy
from gpudiff_common.dtypes import FOUR_BITS

# tests/api/test_four_bits.py has the others.
WHOLE_BYTES = [name for name in NAMES if name not in FOUR_BITS]
seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@st.composite
def arrays(draw, names=WHOLE_BYTES):
    """Any bit pattern, so NaN, infinities and subnormals turn up."""
    dtype = to_numpy(draw(st.sampled_from(names)))
    shape = tuple(draw(st.lists(st.sampled_from([1, 2, 3, 4, 2, 3, 0]), max_size=4)))
    size = math.prod(shape) * dtype.itemsize
    data = np.frombuffer(draw(st.binary(min_size=size, max_size=size)), np.uint8)
    return np.ndarray(shape, dtype, (data & 1 if dtype.kind == "b" else data).tobytes())


def assert_equal_but_for_nan_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert repr(actual.tolist()) == repr(expected.tolist())


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".safetensors"])
@seeded
@given(array=arrays())
def test_binary_formats(tmp_path, suffix, array):
    path = save(tmp_path / f"a{suffix}", force=True, a=array)
    assert_same(load(path), array)
    assert_same(load(path, by_magic=True, dtype="int8"), array)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".txt"])
@seeded
@given(array=arrays(), per_chunk=st.integers(1, 9))
def test_text(tmp_path, suffix, array, per_chunk):
    path = tmp_path / f"a{suffix}"
    formats.write(str(path), [item(array, per_chunk=per_chunk)], force=True)
    assert_equal_but_for_nan_bits(load(path, dtype=array.dtype.name), array)


@pytest.mark.parametrize("suffix", [".npz", ".safetensors", ".csv"])
@settings(seeded, max_examples=30)
@given(named=st.dictionaries(st.text("ab =,\"'%#é:+", min_size=1), arrays(), min_size=2, max_size=4))
def test_several_arrays(tmp_path, suffix, named):
    path = save(tmp_path / f"a{suffix}", force=True, **named)
    assert sorted(formats.keys(str(path))) == sorted(named)
    for name, array in named.items():
        assert_equal_but_for_nan_bits(load(path, name, dtype=array.dtype.name), array)


@seeded
@given(
    array=arrays(NUMPY_NAMES),
    order=st.sampled_from("CF"),
    byte_order=st.sampled_from("<>"),
    form=st.sampled_from([(1, 0), (2, 0), (3, 0), np.savez, np.savez_compressed]),
)
def test_what_numpy_writes(tmp_path, array, order, byte_order, form):
    swapped = array.byteswap().view(array.dtype.newbyteorder()) if byte_order == ">" else array
    path = tmp_path / ("a.npz" if callable(form) else "a.npy")
    if callable(form):
        form(path, swapped.copy(order))
    else:
        with path.open("wb") as file:
            np.lib.format.write_array(file, swapped.copy(order), form)
    assert_same(load(path), array)


@pytest.mark.parametrize("name", WHOLE_BYTES)
def test_numpy_opens_what_is_written(tmp_path, name):
    array = np.arange(6).reshape(2, 3).astype(to_numpy(name))
    with np.load(save(tmp_path / "a.npz", a=array)) as archive:
        for loaded in (archive["a"], np.load(save(tmp_path / "a.npy", a=array))):
            assert_same(loaded.view(array.dtype) if name in ML_NAMES else loaded, array)
    assert_same(load(save(tmp_path / "a.bin", a=array), dtype=name), array.ravel())


def test_safetensors_opens_what_is_written_and_tensors_are_aligned(tmp_path):
    named = {name: np.arange(3).astype(name) for name in NUMPY_NAMES if name != "complex128"}
    path = save(tmp_path / "a.safetensors", **named)
    loaded = safetensors.numpy.load_file(path)
    for name, array in named.items():
        assert_same(loaded[name], array)
        with formats.open_array(str(path), name) as stored:
            assert stored.offset % array.itemsize == 0


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_loadtxt_opens_what_is_written(tmp_path, dtype):
    array = np.array([[0.1, np.nan, -np.inf], [1e-40, -0.0, 3e38]], dtype)
    np.testing.assert_array_equal(np.loadtxt(save(tmp_path / "a.csv", a=array), dtype, delimiter=","), array)
    np.testing.assert_array_equal(np.loadtxt(save(tmp_path / "a.txt", a=array), dtype), array)


def test_names_never_start_a_formula(tmp_path):
    path = save(tmp_path / "a.csv", **{name: np.ones(1) for name in ("=1+1", 'a,=B1;@c"', "+x", "-y")})
    cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
    assert [cell[0] for cell in cells] == ["#", "1"] * 4
    assert not set(path.read_text()) & set(',;\t"@')
