"""The GPU path gives the CPU path's report."""

import json
import shutil
import sys

import numpy as np
import pytest
from hypothesis import given, settings

import gpudiff
from gpudiff import _core, arrays
from gpudiff.engine import jobs
from gpudiff_common.protocol.jobs import Print
from gpudiff_common.protocol.operands import LocalOperand
from support import oracle, tools

pytestmark = pytest.mark.gpu


def on_gpu(array):
    """The same bytes at the same strides and misalignment."""
    import cupy

    storage = array
    while isinstance(storage.base, np.ndarray):
        storage = storage.base
    copy = cupy.asarray(storage.reshape(-1).view(np.uint8))
    description = arrays.describe(array).description
    address = description.address + copy.data.ptr - storage.ctypes.data
    return arrays.Described(description.replace(address=address), True, copy)


def essence(report):
    return {
        key: value
        for key, value in json.loads(report.to_json()).items()
        if key not in ("routes", "processor")
    }


@settings(max_examples=1500)
@given(oracle.cases())
def test_agrees_with_numpy_and_the_cpu(case):
    actual, expected, options = case
    report = gpudiff.compare(on_gpu(actual), on_gpu(expected) if actual.size % 3 else expected, **options)
    oracle.assert_agrees(report, actual, expected, options)
    assert essence(report) == essence(gpudiff.compare(actual, expected, **options))
    assert report.processor == "gpu" or actual.size == 0


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "float64", "complex64"])
def test_large_arrays_in_every_layout(dtype, tmp_path):
    rng = np.random.default_rng(2)
    expected = rng.integers(-100, 100, (3001, 2503)).astype(dtype)
    actual = expected.copy()
    actual.flat[rng.integers(0, actual.size, 50_000)] += 3
    for a, e in [
        (actual, expected),
        (actual.T, expected.T),
        (actual[1:, 3:], expected[1:, 3:]),
        (actual, expected.T.copy().T),
        (actual, expected + 1),
    ]:
        assert essence(gpudiff.compare(on_gpu(a), on_gpu(e), show=1000)) == essence(
            gpudiff.compare(a, e, show=1000)
        )
    gpudiff.compare(on_gpu(actual), on_gpu(expected), ulp=1, save=tmp_path / "all.npz")
    assert np.array_equal(np.load(tmp_path / "all.npz")["index"], np.argwhere(actual != expected))


def test_statistics_agree_with_the_cpu():
    values = np.random.default_rng(3).standard_normal((300, 500)).astype(np.float32)
    values.flat[[7, 900, 4000]] = [np.nan, np.inf, 0]
    cpu, gpu = (
        jobs.print_array(Print(operands=(LocalOperand(value=value),))).report
        for value in (values, on_gpu(values))
    )
    assert gpu == cpu | {key: pytest.approx(cpu[key], rel=1e-9) for key in ("mean", "deviation")}


def test_every_resource_is_released():
    assert gpudiff.compare(on_gpu(np.ones(10**6)), np.ones(10**6)).match
    assert _core.live_counts()["contexts"] == 1
    _core.drop_kept_resources()
    assert not any(_core.live_counts().values())


@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_under_compute_sanitizer(tool):
    sanitizer = shutil.which("compute-sanitizer") or pytest.skip("needs compute-sanitizer")
    script = """
import cupy, gpudiff
from hypothesis import given, settings
from gpu.test_kernels import on_gpu, oracle
cupy.cuda.set_allocator(None)  # A pool would hide reads past the end.
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(oracle.cases())
def run(case):
    gpudiff.compare(on_gpu(case[0]), on_gpu(case[1]), **case[2])
run()
"""
    output = tools.run(
        sanitizer,
        "--tool",
        tool,
        "--error-exitcode",
        "1",
        sys.executable,
        "-c",
        script,
        cwd=tools.ROOT / "tests",
    )
    assert "0 errors" in output
