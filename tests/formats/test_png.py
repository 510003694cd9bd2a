import sys

import numpy as np
import pytest

from formats.support import item, save
from gpudiff import formats
from gpudiff.dtypes import to_numpy
from gpudiff.errors import Error


def has_red(path):
    pixels = pytest.importorskip("matplotlib.image").imread(path)[..., :3]
    return bool((np.abs(pixels - [1, 0, 0]) < 0.1).all(axis=2).any())


@pytest.mark.parametrize(
    ("shape", "dtype"), [((9,), "bfloat16"), ((1, 4, 5), "complex64"), ((4, 5, 3), "float64")]
)
def test_non_finite_values_are_red(tmp_path, shape, dtype):
    pytest.importorskip("matplotlib")
    array = np.ones(shape, to_numpy(dtype))
    assert not has_red(save(tmp_path / "finite.png", **{"$\\a$": array}))
    array.flat[3] = np.inf
    assert has_red(save(tmp_path / "infinite.png", a=array))


def test_a_large_array_is_sampled_across_chunks(tmp_path):
    pytest.importorskip("matplotlib")
    array = np.zeros((3000, 2000), np.float16)
    array[2900:, 1900:] = np.nan
    formats.write(str(tmp_path / "a.png"), [item(array, per_chunk=100_003)], force=False)
    assert has_red(tmp_path / "a.png")


@pytest.mark.parametrize(("shape", "message"), [((2, 2, 2), "--slice"), ((0, 3), "empty")])
def test_shapes_without_a_picture(tmp_path, shape, message):
    with pytest.raises(Error, match=message):
        save(tmp_path / "a.png", a=np.ones(shape))


def test_without_matplotlib(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(Error, match=r"--python .* install matplotlib"):
        save(tmp_path / "a.png", a=np.ones(3))
