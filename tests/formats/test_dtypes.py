import numpy as np
import pytest

import gpudiff
from gpudiff import _core
from gpudiff.dtypes import NAMES, from_numpy, to_numpy
from gpudiff.errors import Error
from gpudiff_common.dtypes import DTYPES


def test_both_languages_have_the_same_rows():
    ours = [(row.name, row.size) for row in DTYPES.values()]
    assert [(name, _core.dtype_size(name)) for name in _core.dtype_names()] == ours
    assert [(name, to_numpy(name).itemsize) for name in NAMES] == ours


@pytest.mark.parametrize("name", [name for name, row in DTYPES.items() if row.size <= 2 and name != "bool"])
def test_every_bit_pattern_is_decoded_as_numpy_does(name):
    size = DTYPES[name].size
    values = np.arange(256**size).astype(f"u{size}").view(to_numpy(name))
    with np.errstate(invalid="ignore"):
        wide = values.astype(np.float64)
    assert gpudiff.compare(values, wide, exact=True).match


@pytest.mark.parametrize("name", NAMES)
def test_names_round_trip(name):
    assert from_numpy(to_numpy(name)) == name


def test_byte_order_and_aliases_do_not_change_the_name():
    assert from_numpy(np.dtype(">f4")) == "float32"
    assert from_numpy(np.dtype(np.longlong)) == "int64"


@pytest.mark.parametrize(
    ("dtype", "message"),
    [([("x", "f4"), ("y", "i2")], "'x', 'y'"), ("O", "object array"), ("U3", "U3"), ("M8[s]", "datetime")],
)
def test_other_dtypes_are_refused(dtype, message):
    with pytest.raises(Error, match=message):
        from_numpy(np.dtype(dtype))


def test_an_unknown_name_lists_the_known():
    with pytest.raises(Error, match=r"'float3'.*bfloat16"):
        to_numpy("float3")
