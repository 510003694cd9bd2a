"""Each wrong program of the gallery leads from its comparison to its store, or to the lack of one."""

import pytest

from support import tools
from support.debugger import debug

from .sessions import BUILDS, WHERE, assert_stopped_in_last_writer

pytestmark = [pytest.mark.gpu, pytest.mark.parametrize("build", BUILDS)]

GALLERY = tools.ROOT / "examples" / "gallery"
ASK = "gpu-blame --json"
STORES = {
    "leading_dimension": "c[row * N + column] =",
    "last_lane": "y[i] =",
    "missing_barrier": "y[start + t] =",
    "softmax_overflow": "y[blockIdx.x",
    "stale_accumulator": "atomicAdd",
    "missing_division": "out[blockIdx.x",
    "inclusive_scan": "starts[i] =",
    "atomic_order": "kept[atomicAdd",
    "wrong_half": "(y)[i] =",
}
# The store that writes the nearest neighbour, and that neighbour.
NEVER_WRITTEN = {
    "grid_rounded_down": ("y[i] =", [99839]),
    "skipped_border": ("out[i] =", [1, 1]),
    "index_overflow": ("mask[i] =", [2**31 - 1]),
}


@pytest.fixture
def compared(cuda_debugger, build, monkeypatch):
    def run(name, *commands, flags=()):
        program = tools.program_with_ptx(GALLERY / f"{name}.cu", *BUILDS[build], *flags)
        monkeypatch.chdir(GALLERY)
        session = debug(cuda_debugger, program, [f"source {name}.gdb", *commands])
        assert "Next: gpu-blame" in session[0]
        return session

    return run


@pytest.mark.parametrize("name", STORES)
def test_a_wrong_value_leads_to_its_store(compared, name):
    session = compared(name, ASK, WHERE, "frame")
    source = tools.line_of(GALLERY / f"{name}.cu", STORES[name])
    assert session.json(ASK)["writers"][-1]["source"] == source
    if name == "atomic_order":  # Another thread takes the place in each run.
        assert source in session["frame"] and "thread (" in session[WHERE]
    else:
        assert_stopped_in_last_writer(session, ASK)


@pytest.mark.parametrize("name", NEVER_WRITTEN)
def test_a_missing_store_leads_to_its_neighbour(compared, name):
    store, index = NEVER_WRITTEN[name]
    text = compared(name, "gpu-blame")[-1]
    assert "never written by a kernel" in text and "has a grid of" in text
    assert f"{index}, by block" in text and tools.line_of(GALLERY / f"{name}.cu", store) in text


def test_a_call_of_cublas_leads_to_the_line_of_the_call(compared):
    if not (tools.cuda_include() / "cublas_v2.h").exists():
        pytest.skip("needs cuBLAS")
    last = compared("column_major", ASK, flags=["-lcublas"]).json(ASK)["writers"][-1]
    assert last["launch"]["source"] == tools.line_of(GALLERY / "column_major.cu", "cublasSgemm")


def test_a_trace_leads_to_the_store(cuda_debugger, build):
    source = tools.ROOT / "examples" / "trace" / "heat.cu"
    program = tools.program_with_ptx(source, *BUILDS[build])
    session = debug(
        cuda_debugger, program, [f"gpu-trace --good {program}", ASK, WHERE, "frame"], arguments=["edge"]
    )
    assert "Next: gpu-blame" in session[0]
    report = session.json(ASK)
    assert (report["element"], report["reproduced"]) == ("arg:0[262142]", True)
    assert report["writers"][-1]["source"] == tools.line_of(source, "next[i] =")
    assert_stopped_in_last_writer(session, ASK)
