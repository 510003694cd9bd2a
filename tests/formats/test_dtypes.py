import numpy as np
import pytest

from gpudiff.dtypes import NAMES, from_numpy, to_numpy
from gpudiff.errors import Error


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
