"""`(DTYPE*) OPERAND` and `OPERAND@(SHAPE; STRIDES)`, on every kind of operand."""

import ml_dtypes
import numpy as np
import pytest

import gpudiff
from support import tools
from support.debugger import AT_STOP, debug

RAMP = np.arange(12, dtype="float32")
BITS = RAMP.astype(ml_dtypes.bfloat16).view("uint16")
SCRIPT = """
import ml_dtypes, numpy as np
ramp = np.arange(12, dtype="float32")
bits = ramp.astype(ml_dtypes.bfloat16).view("uint16")
raw = ramp.view("int32")
def same(a): return a
def widened(a): return np.asarray(a, "float32")
"""
# Each operand, and the numbers that it stands for.
RIGHT = {
    "(bf16*) untyped@12": RAMP,
    "(const BFloat16 *)untyped@(3,4)": RAMP.reshape(3, 4),
    "(c10::BFloat16*) table": RAMP,
    "(bf16*) vector": RAMP,
    "(bf16*) inline_array": RAMP,
    "(bf16*) address@12": RAMP,
    "(bf16*)untyped+4@8": RAMP[4:],
    "((bf16*) untyped + 4)@8": RAMP[4:],
    "&((bf16*) untyped)[4]@8": RAMP[4:],
    "((bf16*) untyped)[4]@8": RAMP[4:],
    "(bf16*) &table[4]@8": RAMP[4:],
    "(half*) halves@12": RAMP,
    "(float*) floats": RAMP,
    "((c128*) halves + 1)@2": RAMP[4:].view("complex128"),
    "(bf16*) untyped@(3,2; 4,1)": RAMP.reshape(3, 4)[:, :2],
    "floats@(4, 3; 1, 2 * 2)": RAMP.reshape(3, 4).T,
    "&floats._M_impl._M_start[11]@(12; -1)": RAMP[::-1],
    "(bf16*) ref:bits@(6; 2)": RAMP[::2],
    "(real*) ref:raw": RAMP,
    "(bf16*) snap:kept@(3,4)": RAMP.reshape(3, 4),
    "(bf16*) bits.npy": RAMP,
    "(bf16*) both.npz:bits@(2,2; 6,1)": RAMP.reshape(2, 6)[:, :2],
    "(bf16*) file:bits.raw@(6; 2)": RAMP[::2],
    "(bf16*) ref:same(table)": RAMP,
    "ref:widened((bf16*) untyped@(3,2; 4,1))": RAMP.reshape(3, 4)[:, :2],
    "ref:widened((bf16*) ref:same((u8*) bits.npy)@(4; 3))": RAMP[::3],
    "ref:widened((bf16*) file:bits.raw)": RAMP,
}
WRONG = {
    "(bf17*) ref:bits": "unknown dtype 'bf17'",
    "(Pair*) ref:ramp": "Pair is not a single number",
    "(bf16*) vector@13": "runs past the end",
    "floats@(3,4; 5,1)": "runs past the end",
    "floats@(3,4; 1)": "one stride for each extent",
    "floats@(3;)": "one stride for each extent",
    "floats@(3,4; 4,1) --order F": "Leave out --strides and --order",
    "(*(bf16*) untyped + 1)": "cannot take (*(bf16*) untyped + 1) as a number",
    "ref:same(*(bf16*) untyped)": "POINTER@1",
    "((bf16*) missing + 1)@2": "cannot evaluate '((bf16*) missing + 1)'",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ref.py").write_text(SCRIPT)
    np.save("bits.npy", BITS)
    np.savez("both.npz", bits=BITS, ramp=RAMP)
    BITS.tofile("bits.raw")


def test_every_kind_of_operand(any_debugger):
    for number, values in enumerate(RIGHT.values()):
        np.save(f"{number}.npy", values)
    right = [f"gpu-compare {operand} {number}.npy --exact --json" for number, operand in enumerate(RIGHT)]
    wrong = {f"gpu-print {operand}": message for operand, message in WRONG.items()}
    start = ["gpu-reference ref.py", *AT_STOP, "gpu-snapshot kept table"]
    session = debug(any_debugger, tools.host_program("casts.cpp"), [*start, *right, *wrong, "continue"])
    for command, values in zip(right, RIGHT.values(), strict=True):
        report = session.json(command)
        assert (report.get("match"), report.get("shape")) == (True, list(values.shape)), command
    for command, message in wrong.items():
        assert message in session[command]
    session.assert_unharmed()


def test_without_debug_information(any_debugger):
    np.save("ramp.npy", RAMP)
    commands = [f"gpu-compare {words} ramp.npy --json" for words in ("(bf16*) untyped", "(bf16*) &table")]
    session = debug(any_debugger, tools.host_program("casts.cpp", "-g0"), [*AT_STOP, *commands])
    assert [session.json(command)["match"] for command in commands] == [True, True]


def test_outside_the_debugger():
    assert gpudiff.compare("(bf16*) both.npz:bits@(4,3; 1,4)", RAMP.reshape(3, 4).T, exact=True).match
    assert gpudiff.compare("(bf16*) bits.npy", BITS, dtype="uint16").match
    with pytest.raises(gpudiff.Error, match="not a file"):
        gpudiff.compare("(bf16*) 4096", RAMP)
