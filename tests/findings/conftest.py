import numpy as np
import pytest

import gpudiff


def compare_on_gpu(actual, expected, **options):
    """Also holds the GPU to the CPU's findings, word for word."""
    import cupy

    def moved(array):
        # As bytes, since CuPy has no bfloat16.
        return cupy.asarray(
            np.array(array, order="C").view(f"u{array.itemsize}" if array.itemsize <= 8 else array.dtype)
        )

    dtypes = {"dtype": actual.dtype.name, "ref_dtype": expected.dtype.name}
    report = gpudiff.compare(moved(actual), moved(expected), **dtypes, **options)
    on_cpu = gpudiff.compare(np.array(actual, order="C"), np.array(expected, order="C"), **options)
    assert report.processor == "gpu"
    assert (report.findings, report.map) == (on_cpu.findings, on_cpu.map)
    return report


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def compare(request):
    if request.param == "cpu":
        return gpudiff.compare
    pytest.importorskip("cupy")
    return compare_on_gpu
