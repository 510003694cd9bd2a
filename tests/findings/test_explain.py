"""--explain finds the slip that gives ACTUAL."""

import sys

import numpy as np
import pytest

import gpudiff
from support import tools
from support.debugger import AT_STOP, debug, running

from . import generator
from .reported.kernels import bf16, f32, fused_attention, normal, qkv

SCRIPT = """
import numpy as np, gpudiff
def matmul(a, b): return a @ b
def affine(a, b, bias, scale): return scale * (a @ b) + bias
def mean(a): return a.mean(-1)
def attention(q, k, v):
    weights = np.exp(q @ k.swapaxes(-1, -2) / 8)
    return weights / weights.sum(-1, keepdims=True) @ v
def shift(a, by): return np.roll(a, by) * np.arange(a.size).reshape(a.shape).astype(a.dtype)
def picky(a):
    assert a.shape == (96, 1000) and a.dtype == np.float32 and a.all()
    return np.tanh(a)
gpudiff.serve(**{name: it for name, it in list(globals().items()) if callable(it)})
"""
RNG = np.random.default_rng(0)
A, B, BIAS = normal(RNG, (96, 1000), f32), normal(RNG, (1000, 80), f32), normal(RNG, 80, f32)
S, T = normal(RNG, (2, 128, 128), f32)
Q, K, V = qkv(RNG, (2,), 200, 200, 64, bf16)


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """Gives the operand that calls a function of SCRIPT with these values."""
    folder = tmp_path_factory.mktemp("explain")

    def operand(name, **values):
        for key, value in values.items():
            if np.ndim(value):
                np.save(folder / key, value.astype(f32))
        words = [f"{folder}/{key}.npy" if np.ndim(value) else str(value) for key, value in values.items()]
        return f"ref:{name}({', '.join(words)})"

    with running(sys.executable, "-c", SCRIPT):
        yield operand


SLIPS = {
    "k": ((A[:, :992] @ B[:992]).astype(bf16), "matmul", {"a": A, "b": B}, "tail", "cut to 992 of 1,000"),
    "odd k": (A[:, :977] @ B[:977], "matmul", {"a": A, "b": B}, "tail", "cut to 977 of 1,000"),
    "square k": (S[:, :96] @ T[:96], "matmul", {"a": S, "b": T}, "tail", "cut to 96 of 128"),
    "first k": (A[:, 32:] @ B[32:], "matmul", {"a": A, "b": B}, "head", "the first 32 of 1,000"),
    "masked": (A[:, :960].sum(-1) / 1000, "mean", {"a": A}, "tail", "the last 40 of 1,000"),
    "keys": (
        fused_attention(Q, K[:, :192], V[:, :192])[0],
        "attention",
        {"q": Q, "k": K, "v": V},
        "tail",
        "192 of 200",
    ),
    "transposed": (S @ T.T, "matmul", {"a": S, "b": T}, "transposed", "b.npy transposed"),
    "order": (
        A @ B.reshape(80, 1000).T,
        "matmul",
        {"a": A, "b": B},
        "transposed",
        "b.npy read as column-major",
    ),
    "swapped": (T @ S, "matmul", {"a": S, "b": T}, "swapped", "b.npy swapped"),
    "bias": (
        0.5 * (A @ B),
        "affine",
        {"a": A, "b": B, "bias": BIAS, "scale": 0.5},
        "zeroed",
        "bias.npy set to 0",
    ),
    "scalar": (
        np.roll(S, 4) * np.arange(S.size, dtype=f32).reshape(S.shape),
        "shift",
        {"a": S, "by": 3},
        "scalar",
        "4, not 3",
    ),
    "tf32": (
        generator.to_tf32(A) @ generator.to_tf32(B),
        "matmul",
        {"a": A, "b": B},
        "precision",
        "rounded to TF32",
    ),
}


@pytest.mark.parametrize("name", SLIPS)
def test_the_slip_is_named(call, name):
    actual, function, arguments, slip, words = SLIPS[name]
    report = gpudiff.compare(actual, call(function, **arguments), explain=True)
    finding = report.findings[0]
    assert (finding["kind"], finding.get("slip"), finding.get("reproduces")) == ("experiment", slip, True), (
        str(report)
    )
    assert finding["text"].startswith(f"matches {function} with ") and words in finding["text"]
    assert (report.match, report.nature) == (False, "rounding" if slip == "precision" else "bug")
    assert report.truth["closer"] == "expected"


def test_no_slip_is_invented(call):
    rounded = fused_attention(Q, K, V)[0].astype(f32)
    for actual, operand in (
        (normal(RNG, (96, 80), f32), call("matmul", a=A, b=B)),
        (rounded, call("attention", q=Q, k=K, v=V)),
        (np.sin(A), call("picky", a=A)),
    ):
        report = gpudiff.compare(actual, operand, explain=True)
        assert "experiment" not in [finding["kind"] for finding in report.findings], str(report)
        assert "--explain found no slip" in str(report)


def test_the_calls_are_bounded(call, monkeypatch):
    monkeypatch.setattr("gpudiff.engine.experiments.MOST_CALLS", 3)
    report = gpudiff.compare(T @ S, call("matmul", a=S, b=T), explain=True)
    assert "in 3 calls of matmul; it stopped at its limit of 3 calls" in str(report)


def test_only_a_report_with_no_finding_suggests_it(call):
    operand = call("matmul", a=A, b=B)
    assert "--explain" in str(gpudiff.compare(A[:, :900] @ B[:900], operand))
    assert "--explain" not in str(gpudiff.compare(2 * (A @ B), operand))
    assert gpudiff.compare(A @ B, operand, explain=True, atol=1e-3).match


def test_in_the_debugger_a_dimension_has_the_users_name(gdb, tmp_path):
    (tmp_path / "ref.py").write_text(
        "def total(a): return a.sum(-1)\ndef short(a): return a[:, :24].sum(-1)\n"
    )
    command = "gpu-compare ref:short(good@(32,32)) ref:total(good@(32,rows)) --explain --json"
    commands = [*AT_STOP, f"gpu-reference {tmp_path}/ref.py", command]
    report = debug(gdb, tools.host_program("host.cpp"), commands).json(command)
    assert report["findings"][0]["text"] == "matches total with rows cut to 24 of 32"
