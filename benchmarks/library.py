"""The comparison itself, on the GPU and on the CPU, with no debugger."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

import gpudiff
from benchmarks.rows import GIB, MISMATCHES, Row, Timing, failing, measure, under, within, without_target
from gpudiff import _core, arrays
from gpudiff_common.protocol.arrays import View
from gpudiff_common.protocol.options import Options


def bare_pass(actual: object, expected: object, mismatches: int) -> Timing:
    """Up to the count, the first ten and the worst: what `--no-findings` does once it has its operands."""
    described = [arrays.describe(side) for side in (actual, expected)]
    operands = [_core.Operand.local(side.description, View(), side.on_device, True) for side in described]

    options = Options(findings=False)

    def run() -> None:
        report = _core.compare(operands[0], operands[1], options, None)
        assert report.mismatches == mismatches, report.mismatches

    return measure(run)


def whole_report(actual: object, expected: object, mismatches: int = MISMATCHES) -> Timing:
    def run() -> None:
        assert gpudiff.compare(actual, expected).mismatches == mismatches

    return measure(run)


def _places(count: int) -> Any:
    return np.random.default_rng(0).choice(count, MISMATCHES, replace=False)


def gpu_rows(facts: list[str]) -> Iterator[Row]:
    import cupy
    import torch

    def pair(dtype: Any, size: int = GIB) -> tuple[Any, Any]:
        expected = torch.empty(size // dtype.itemsize, dtype=dtype, device="cuda")
        expected.normal_() if dtype.is_floating_point else expected.random_(100)
        actual = expected.clone()
        actual[_places(len(actual))] += 1
        return actual, expected

    def synchronized(work: Any) -> Timing:
        return measure(lambda: (work(), torch.cuda.synchronize()))

    def copy(size: int) -> Timing:
        source, destination = torch.empty((2, size), dtype=torch.uint8, device="cuda")
        source.random_()
        return synchronized(lambda: destination.copy_(source))

    def scratch_of(actual: Any, expected: Any) -> int:
        _core.drop_kept_resources()
        torch.cuda.synchronize()
        before = torch.cuda.mem_get_info()[0]
        gpudiff.compare(actual, expected)
        return int(before - torch.cuda.mem_get_info()[0]) >> 20

    a, e = pair(torch.float32)
    scratch = scratch_of(a, e)
    plain, floor = bare_pass(a, e, MISMATCHES), copy(GIB)
    yield within("GPU pass, float32", plain, 1.1, "device-to-device copy", floor)
    for dtype in (torch.float16, torch.bfloat16, torch.float64, torch.int8):
        yield within(
            f"GPU pass, {str(dtype)[6:]}",
            bare_pass(*pair(dtype), MISMATCHES),
            1.25,
            "device-to-device copy",
            floor,
        )
    yield within(
        "GPU pass, bfloat16 against float32",
        bare_pass(a.bfloat16(), e, MISMATCHES),
        1.25,
        "a copy of as many bytes",
        copy(GIB * 3 // 4),
    )

    side = 1 << 14
    unaligned = torch.cat([a[:1], a])[1:]
    pitched = torch.nn.functional.pad(a.view(side, side), (0, 128))[:, :side]
    transposed = e.view(side, side).T.contiguous().T
    yield within("every element differs", bare_pass(e + 1, e, len(e)), 1.5, "the plain pass", plain)
    yield within("unaligned", bare_pass(unaligned, e, MISMATCHES), 1.5, "the plain pass", plain)
    yield within("pitched", bare_pass(pitched, e.view(side, side), MISMATCHES), 1.5, "the plain pass", plain)
    yield within(
        "one side transposed",
        bare_pass(a.view(side, side), transposed, MISMATCHES),
        2.5,
        "the plain pass",
        plain,
    )

    report = whole_report(a, e)
    x, y = cupy.asarray(a), cupy.asarray(e)
    yield within(
        "`gpudiff.compare` with findings",
        report,
        1 / 3,
        "`torch.testing.assert_close`",
        synchronized(failing(lambda: torch.testing.assert_close(a, e))),
    )
    yield within(
        "`gpudiff.compare` with findings",
        report,
        1,
        "CuPy's `isclose` with `where`",
        synchronized(lambda: cupy.where(~cupy.isclose(x, y))),
    )
    edge = e.clone().view(side, side)
    edge[:, -8:] = 0
    noisy = e.bfloat16().float()
    for name, wrong in {
        "offset": a,
        "region": edge.view(-1),
        "scaled": e * 2,
        "shifted": e.roll(1),
        "permuted": e[torch.randperm(len(e), device="cuda")],
        "rounding": noisy,
    }.items():
        sides = wrong.view(side, side), e.view(side, side)
        found = gpudiff.compare(*sides)
        assert [finding["kind"] for finding in found.findings][:1] == [name], found
        yield under(
            f"whole report, {name} finding",
            whole_report(*sides, found.mismatches),
            10,
            "the pass on the same data",
            bare_pass(*sides, found.mismatches),
        )

    large = pair(torch.float32, 10 * GIB)
    facts.append(
        f"Device scratch, kernels included: {scratch} MiB for 1 GiB a side, {scratch_of(*large)} MiB for 10 "
        "GiB."
    )
    yield within("ten times the data", bare_pass(*large, MISMATCHES), 11, "the plain pass", plain)


@contextmanager
def _on_one_core() -> Iterator[None]:
    """The peers use one core, and gpudiff as many as it may."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def cpu_rows(facts: list[str]) -> Iterator[Row]:
    expected = np.random.default_rng(0).standard_normal(GIB // 4, np.float32)
    actual = expected.copy()
    memcmp = ctypes.CDLL(None).memcmp
    memcmp.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]
    with _on_one_core():
        floor = measure(lambda: memcmp(actual.ctypes.data, expected.ctypes.data, GIB), 5)
        actual[_places(len(actual))] += 1
        one_pass = bare_pass(actual, expected, MISMATCHES)
        report = whole_report(actual, expected)
        numpy = measure(failing(lambda: np.testing.assert_allclose(actual, expected, 1.3e-6, 1e-5)), 0)
        all_wrong = bare_pass(expected + 1, expected, len(expected))
    yield within("CPU pass, one core", one_pass, 1.5, "`memcmp` of equal buffers", floor)
    yield within("CPU, whole report, one core", report, 0.1, "`numpy.testing.assert_allclose`", numpy)
    yield without_target("CPU pass, every element differs, one core", all_wrong, "the plain pass", one_pass)
    yield without_target("CPU pass, all cores", bare_pass(actual, expected, MISMATCHES), "one core", one_pass)
