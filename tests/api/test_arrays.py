"""gpudiff.compare, assert_close, publish and the shell command, on what users hold."""

import array
import gc
import json
import os
import subprocess
import sys
import time
import weakref

import numpy as np
import pytest

import gpudiff
from gpudiff.dtypes import to_numpy
from gpudiff.reference import frameworks
from gpudiff_common.protocol.arrays import View
from support import tools
from support.debugger import running
from support.planted import assert_finds_planted, planted, ramp


class OnlyDLPack:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)


def shell(*words):
    return subprocess.run([sys.executable, "-m", "gpudiff", *map(str, words)], capture_output=True, text=True)


@pytest.mark.parametrize(
    "wrap",
    [
        np.ndarray.tolist,
        lambda a: array.array("f", a),
        memoryview,
        lambda a: a.astype(">f4"),
        OnlyDLPack,
        lambda a: OnlyDLPack(np.asfortranarray(a.reshape(4, -1))),
    ],
)
def test_host_protocols(wrap):
    assert_finds_planted(vars(gpudiff.compare(wrap(planted()), ramp())))


def test_records_are_compared_field_by_field():
    expected = np.zeros(5, [("id", "i8"), ("at", "f4", 2)])
    actual = expected.copy()
    actual["at"][3, 1] = 1
    assert gpudiff.compare(actual, expected).fields == {"id": 0, "at[0]": 0, "at[1]": 1}


def test_an_array_in_a_record_may_be_big_endian():
    expected = np.array([([1.5, 2],), ([3, 4],)], [("at", "<f4", 2)])
    actual = expected.astype([("at", ">f4", 2)])
    assert gpudiff.compare(actual, expected).match


@pytest.mark.parametrize("text", ["1,2", " 1 , 2 ", "[1, 2]", "1 : 2, -18:3", "..., 2:3"])
def test_a_slice_may_have_spaces_and_brackets_around_it(text):
    actual = np.zeros((20, 20))
    actual[1, 2] = 1
    assert gpudiff.compare(actual, 0, slice=text).worst["index"] == [1, 2]


@pytest.mark.parametrize("text", ["[1][2]", "1 2", "0:1 2:", "[0:1][2:3]", "[]", "1,"])
def test_a_slice_without_its_comma_selects_no_other_part(text):
    with pytest.raises(gpudiff.Error, match="as in NumPy"):
        gpudiff.compare(np.zeros((20, 20)), 0, slice=text)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (np.array(["x"]), "not supported"),
        ({"a": 1}, "object array"),
        (np.ma.masked_equal([1, 2], 2), "masked"),
        (np.zeros(3), "sizes differ"),
        ("x", "file:PATH"),
    ],
)
def test_what_is_no_array_is_refused(value, words):
    with pytest.raises(gpudiff.Error, match=words):
        gpudiff.compare(np.zeros(2), value)


def test_fields_in_another_order_are_refused():
    with pytest.raises(gpudiff.Error, match="different orders"):
        gpudiff.compare(np.zeros(1, [("x", "f4"), ("y", "f4")]), np.zeros(1, [("y", "f4"), ("x", "f4")]))


def test_scalars():
    assert gpudiff.compare(np.float32(0.1), 0.1, exact=True).match
    assert gpudiff.compare(2**60, 2**60 + 1).mismatches == 1
    assert gpudiff.compare(np.ones(3), np.float32(1), dtype=np.float64, shape=3).match
    with pytest.raises(gpudiff.Error, match="64 bits"):
        gpudiff.compare(2**64 + 1, 2**64 + 2)


@pytest.mark.parametrize(
    ("held", "number", "mismatches"),
    [
        (1, 1 + 0j, 0),
        (1 + 2j, 1 + 2j, 0),
        (1 + 2j, np.complex64(1 - 2j), 2),
        (1.0, 1 + 2j, 2),
        (1, 1 + 2j, 2),
    ],
)
def test_complex_numbers(held, number, mismatches):
    assert gpudiff.compare(np.full(2, held), number).mismatches == mismatches
    assert gpudiff.compare(number, np.full(2, held, "c8")).mismatches == mismatches
    assert gpudiff.compare(held, number).mismatches == mismatches // 2


def test_large_integers_in_a_list_are_not_rounded():
    assert gpudiff.compare([[2**63 + 1, 1]], [[2**63 + 2, 1]], exact=True).mismatches == 1
    assert gpudiff.compare([2**63, -1, 0.5], np.array([2.0**63, -1, 0.5]), exact=True).match
    for values in ([2**63 + 1, -1], [2**60 + 1, 0.5]):
        with pytest.raises(gpudiff.Error, match="exactly"):
            gpudiff.compare(values, 0)


@pytest.mark.parametrize(
    ("dtype", "count"), [(float, 4), (int, 4), (complex, 2), (bool, 32), (np.intc, 8), ("float", 8)]
)
def test_a_type_means_what_it_does_in_numpy(dtype, count):
    assert gpudiff.compare(np.zeros(4), 0, dtype=dtype).count == count


@pytest.mark.parametrize("shape", [(1,) * 32, (2, *(1,) * 30, 3), (*(1,) * 29, 4, 3, 1)])
def test_the_highest_rank(shape):
    actual = np.zeros(shape).T
    actual[(-1,) * 32] = 1
    assert gpudiff.compare(actual, np.zeros(actual.shape)).worst["index"] == [n - 1 for n in actual.shape]


def test_a_record_array_with_a_mask():
    records = np.ma.zeros(3, [("x", "f4"), ("y", "i2")])
    assert gpudiff.compare(records, records.data).match
    records["y"][1] = np.ma.masked
    with pytest.raises(gpudiff.Error, match="masked"):
        gpudiff.compare(records, records.data)


@pytest.mark.parametrize(
    ("dtype", "held", "number"),
    [
        ("float16", np.inf, 70000),
        ("float32", np.inf, 1e39),
        ("float8_e4m3fn", np.nan, np.inf),
        ("float8_e4m3fnuz", np.nan, 250),
        ("float8_e8m0fnu", np.nan, 0),
        ("float8_e8m0fnu", 1, -1),
        ("float4_e2m1fn", 6, 7),
        ("float4_e2m1fn", 0, np.nan),
    ],
)
def test_a_number_out_of_range_does_not_match_an_overflow(dtype, held, number):
    with pytest.raises(gpudiff.Error, match="cannot hold"):
        gpudiff.compare(np.array([held]).astype(to_numpy(dtype)), number)


def test_an_extent_never_reaches_into_the_gaps_of_a_view(tmp_path):
    np.save(tmp_path / "f.npy", np.asfortranarray(np.arange(6).reshape(2, 3)))
    assert all(gpudiff.compare(f"{tmp_path}/f.npy@{extent}", np.arange(6)).match for extent in ("6", "(2,3)"))
    for extent in ("(3,2)", "(2,2)", "4"):
        with pytest.raises(gpudiff.Error, match="not contiguous"):
            gpudiff.compare(f"{tmp_path}/f.npy@{extent}", 0)


def test_assert_close():
    gpudiff.assert_close(planted(), ramp(), atol=5)
    with pytest.raises(AssertionError, match="MISMATCH  3 of 1,024"):
        gpudiff.assert_close(planted(), ramp())


def test_more_than_2_to_the_32_elements():
    rows = np.zeros((2**16 + 1, 1), np.uint8)
    rows[-1] = 1
    report = gpudiff.compare(np.broadcast_to(rows, (2**16 + 1, 2**16)), 0, show=1)
    assert (report.count, report.mismatches, report.first[0]["index"]) == (2**32 + 2**16, 2**16, [2**16, 0])


def test_the_shell_command_gives_the_same_report(tmp_path, good):
    np.save(tmp_path / "it's.npy", planted())
    done = shell("compare", tmp_path / "it's.npy", good, "--json")
    assert (done.returncode, done.stdout.strip()) == (
        1,
        gpudiff.compare(tmp_path / "it's.npy", good).to_json(),
    )
    assert shell("compare", good, tmp_path / "it's.npy", "--atol", 5).returncode == 0
    failed = shell("compare", good, tmp_path / "none.npy", "--json")
    assert (failed.returncode, list(json.loads(failed.stdout))) == (2, ["error"])


def test_text_with_too_few_digits_says_so(tmp_path):
    values = np.random.default_rng(0).random(100, np.float32) + 1
    np.savetxt(tmp_path / "short.txt", values, "%.3f")
    assert "digits" in str(gpudiff.compare(values, tmp_path / "short.txt").warnings).replace(
        "decimals", "digits"
    )


def test_a_large_file_takes_bounded_memory(tmp_path):
    np.lib.format.open_memmap(tmp_path / "large.npy", "w+", np.float32, (2**28,))[-1] = 1
    code = f"""import gpudiff
assert gpudiff.compare({str(tmp_path / "large.npy")!r}, {str(tmp_path / "large.npy")!r}).match
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])"""
    assert int(tools.run(sys.executable, "-c", code)) < 512 * 1024


def test_a_published_array_lives_until_it_is_replaced(monkeypatch):
    monkeypatch.setattr(gpudiff.reference.publishing, "_reference", None)
    monkeypatch.setenv("GPUDIFF_REFERENCE", "own")
    values = ramp()
    alive = weakref.ref(values)
    gpudiff.publish(a=values)
    del values
    gc.collect()
    assert_finds_planted(vars(gpudiff.compare(planted(), "ref:a")))
    in_use = gpudiff._core.Operand.reference(
        "a", View(), gpudiff.engine.reference_client.connect(None, 5), True
    )
    gpudiff.publish(a=planted())
    assert gpudiff.compare(planted(), "ref:a").match and alive() is not None
    del in_use
    for _ in range(500):
        time.sleep(0.01 * (alive() is not None))
    assert alive() is None


ON_THE_DOUBLE = """
import ctypes as c, numpy, gpudiff
driver, address = c.CDLL("libcuda.so.1"), c.c_uint64()
context = c.c_void_p()
driver.cuInit(0), driver.cuDevicePrimaryCtxRetain(c.byref(context), 0), driver.cuCtxPushCurrent_v2(context)
driver.{allocate}(c.byref(address), c.c_size_t(4096), None)
values = numpy.arange(1024, dtype="f4")
driver.double_queue_copy(address, c.c_void_p(values.ctypes.data), c.c_size_t(4096))
try:
    gpudiff.device_array(id(address), "float32", 1024)
except gpudiff.Error as error:
    assert "int(handle)" in str(error)
    gpudiff.serve(a=gpudiff.device_array(address.value, numpy.float32, (32, 32)))
"""


@pytest.mark.parametrize(("allocate", "route"), [("cuMemAlloc_v2", "ipc"), ("cuMemAllocAsync", "staged")])
def test_owners_of_a_device_reference(double, tmp_path, allocate, route):
    np.save(tmp_path / "planted.npy", planted())
    client = f"""
import gpudiff
from gpudiff import _core
from gpudiff.engine.reference_client import ask, connect
from gpudiff_common.protocol.arrays import View
from gpudiff_common.protocol.options import Options
from gpudiff_common.protocol.peers import Status
print(gpudiff.compare({str(tmp_path / "planted.npy")!r}, "ref:a").to_json())
reader = _core.Contents(_core.Operand.reference("a", View(), connect(None, 5), True), Options()).reader(0)
_core.drop_kept_resources()
assert bytes(reader.next()[4:8]) == b"\\0\\0\\x80\\x3f"
assert [_core.live_counts()[name] for name in ("contexts", "mappings")] == [1, 1]
del reader
assert not any(_core.live_counts().values())
assert ask(connect(None, 5), Status()).resources["staging buffers"] == 0
"""
    with running(sys.executable, "-c", ON_THE_DOUBLE.format(allocate=allocate), env=double):
        report = json.loads(tools.run(sys.executable, "-c", client, env=os.environ | double))
    assert_finds_planted(report)
    assert report["routes"]["expected"] == route


@pytest.mark.parametrize(
    ("source", "libraries"),
    [
        ("def f(a, b): pass", ["numpy", "numpy"]),
        ("import cupy as cp\ndef f(a, b): pass", ["cupy", "cupy"]),
        ("import cupy, torch\ndef f(a, b): return torch.sin(a)", ["torch", "torch"]),
        ("import numpy, cupy\ndef f(a: numpy.ndarray, b): pass", ["numpy", "numpy"]),
        ("import numpy as np\ndef f(a: 'jax.Array', b: 'np.ndarray'): pass", ["jax", "numpy"]),
    ],
)
def test_which_library_a_function_gets(monkeypatch, source, libraries):
    for name in ("cupy", "torch"):
        monkeypatch.setitem(sys.modules, name, type(sys)(name))
    scope = {}
    exec(source, scope)
    assert frameworks.converters(scope["f"], 2) == [frameworks._CONVERTERS[name] for name in libraries]
