"""The 4-bit and 8-bit dtypes on a real GPU, against ml_dtypes and against CUDA's own conversions."""

import numpy as np
import pytest

import gpudiff
from gpu.test_kernels import on_gpu
from gpudiff.dtypes import ML_NAMES, to_numpy
from support import tools
from support.debugger import AT_STOP, debug

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("name", ML_NAMES)
def test_every_bit_pattern(name):
    dtype = to_numpy(name)
    values = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    with np.errstate(invalid="ignore"):
        report = gpudiff.compare(on_gpu(values), on_gpu(values.astype("f8")), exact=True)
    assert (report.match, report.processor) == (True, "gpu")


@pytest.mark.parametrize("name", ["float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu"])
def test_pytorch(name):
    torch = pytest.importorskip("torch")
    held = torch.arange(256).to(torch.uint8).view(getattr(torch, name))
    report = gpudiff.compare(held.cuda(), held.float(), exact=True)
    assert (report.match, report.dtypes["actual"], report.processor) == (True, name, "gpu")


@pytest.mark.parametrize("name", ["float4_e2m1fn", "int4", "uint4", "float8_e4m3fnuz", "float8_e8m0fnu"])
def test_jax(name):
    values = np.array([1, 2, 4, 1, 2]).astype(to_numpy(name))
    report = gpudiff.compare(pytest.importorskip("jax.numpy").asarray(values), [1, 2, 4, 2, 2], exact=True)
    assert ([item["index"] for item in report.first], report.dtypes["actual"]) == ([[3]], name)


@pytest.mark.parametrize("setting", ["set radix 10", "set radix 16"])
def test_cudas_types_in_a_program(any_debugger, setting):
    operands = [
        "pairs@256 pair_values@(256,2)",
        "scales@256 scale_values@256",
        "(fp4*)pairs@512 pair_values@512",
        "pooled@256 pair_values@(256,2)",
    ]
    commands = [f"gpu-compare {it} --json" for it in operands]
    session = debug(any_debugger, tools.cuda_program("narrow.cu"), [*AT_STOP, setting, *commands, "continue"])
    *right, wrong = map(session.json, commands)
    assert [(report["match"], report["processor"]) for report in right] == [(True, "gpu")] * 3
    assert [(item["index"], item["actual"], item["expected"]) for item in wrong["first"]] == [
        ([100, 1], 0.5, 4)
    ]
    assert wrong["routes"]["actual"] == "staged" and "exited normally" in session["continue"]
