"""`gpu-blame` on launches that leave a rewritten kernel little room, and on the kernels of libraries."""

import sys

import pytest

from support import tools
from support.debugger import debug

from .rewriting import PROGRAMS
from .sessions import BUILDS, WHERE, assert_stopped_in_last_writer, blame, need_sanitizer

pytestmark = pytest.mark.gpu

HARD = PROGRAMS / "hard_launches.cu"
SCRIPT = PROGRAMS / "in_python.py"
MARKERS = {"graph": "ADD", "pool": "ADD", "managed": "ADD"}


@pytest.mark.parametrize("name", ["crowded", "cooperative", "roomy", *MARKERS])
def test_the_rewritten_kernel_takes_the_originals_place(cuda_debugger, name):
    ask = "gpu-blame y[70] --json"
    session = blame(
        cuda_debugger,
        tools.program_with_ptx(HARD, *BUILDS["optimised"]),
        name,
        ask,
        WHERE,
        "frame",
        "continue",
    )
    report = session.json(ask)
    last = report["writers"][-1]
    assert last["source"] == tools.line_of(HARD, f"// {MARKERS.get(name, name.upper())}")
    assert (last["thread"], last["value"], report["reproduced"]) == ([70, 0, 0], 70, True)
    values = {"graph": [0, 30, 35, 65, 70], "managed": [0, 60, 70]}.get(name, [0, 70])
    assert [it["value"] for it in report["writers"]] == values
    assert_stopped_in_last_writer(session, ask)
    assert "status 0" in session["continue"]


def test_a_distant_neighbour_is_found(cuda_debugger):
    ask = "gpu-blame y@50000 --at 49999 --json"
    session = blame(cuda_debugger, tools.program_with_ptx(HARD, *BUILDS["optimised"]), "short", ask, "frame")
    neighbour = session.json(ask)["neighbour"]
    assert (neighbour["index"], neighbour["thread"]) == ([127], [127, 0, 0])
    assert session.json(ask)["stopped"] is None and "finished();" in session["frame"]


def test_a_build_without_ptx_gives_the_thread(gdb):
    need_sanitizer()
    ask = "gpu-blame y[70] --json"
    last = blame(gdb, tools.cuda_program(HARD, "-O3"), "crowded", ask).json(ask)["writers"][-1]
    assert (last["thread"], last["value"]) == ([70, 0, 0], 70)


def test_cub(cuda_debugger):
    ask = "gpu-blame sums[1000] --json"
    program = tools.program_with_ptx(PROGRAMS / "libraries.cu", *BUILDS["optimised"])
    session = blame(cuda_debugger, program, "", ask, WHERE, "frame")
    (writer,) = session.json(ask)["writers"]
    assert "Scan" in writer["launch"]["kernel"] and writer["value"] == 500_500
    assert_stopped_in_last_writer(session, ask)


def in_python(debugger, library, dtype="float32", options=""):
    ask = f"gpu-blame (void*)$rdi@4096 --dtype {dtype} --at 1000 --json {options}"
    commands = ["break l64a", "run", ask, WHERE, "frame"]
    return debug(debugger, sys.executable, commands, arguments=[SCRIPT, library]), ask


def test_a_kernel_compiled_at_run_time(cuda_debugger):
    pytest.importorskip("cupy")
    session, ask = in_python(cuda_debugger, "cupy")
    last = session.json(ask)["writers"][-1]
    assert (last["block"], last["thread"], last["value"]) == ([3, 0, 0], [232, 0, 0], 2000)
    assert last["launch"]["source"] == tools.line_of(SCRIPT, "# CUPY")
    assert_stopped_in_last_writer(session, ask)


def test_triton(cuda_debugger):
    pytest.importorskip("triton")
    session, ask = in_python(cuda_debugger, "triton")
    last = session.json(ask)["writers"][-1]
    assert (last["block"], last["value"]) == ([3, 0, 0], 2000)
    assert last["source"] == tools.line_of(SCRIPT, "# TRITON")
    assert_stopped_in_last_writer(session, ask)


def test_pytorch_has_no_ptx_and_the_sanitizer_finds_the_thread(gdb):
    pytest.importorskip("torch")
    need_sanitizer()
    session, ask = in_python(gdb, "torch")
    last = session.json(ask)["writers"][-1]
    assert "elementwise" in last["launch"]["kernel"] and last["thread"] is not None
    assert (last["value"], last["launch"]["source"]) == (2000, tools.line_of(SCRIPT, "# TORCH"))


def test_a_store_of_cublas_names_its_launch(gdb):
    """From Hopper on it goes through a tensor map, which no tool reports."""
    pytest.importorskip("torch")
    session, ask = in_python(gdb, "gemm", "float16")
    report = session.json(ask)
    last = report["writers"][-1]
    assert (last["value"], last["launch"]["source"]) == (2048, tools.line_of(SCRIPT, "# GEMM"))
    assert last["thread"] is not None or "so the thread is not known" in report["warnings"][0]
