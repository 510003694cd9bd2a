"""examples/lockstep: on the host against NumPy, and on a GPU against CuPy."""

import shutil
import sys

import pytest

import gpudiff
from support import lockstep, tools
from support.debugger import debug
from support.lockstep import EXAMPLE


@pytest.fixture(scope="module", params=["host", pytest.param("gpu", marks=pytest.mark.gpu)])
def example(request, tmp_path_factory):
    """The program, the command of its reference, and a debugger."""
    reference = [sys.executable, EXAMPLE / "reference.py"]
    if request.param == "gpu":
        pytest.importorskip("cupy")
        program = tools.cuda_program(EXAMPLE / "stencil.cu", *lockstep.flags())
        return program, reference, request.getfixturevalue("cuda_debugger")
    cmake = shutil.which("cmake") or pytest.skip("needs cmake")
    debugger = request.getfixturevalue("gdb")
    build = tmp_path_factory.mktemp("stencil")
    settings = [f"-Dgpudiff_DIR={gpudiff.cmake_dir()}", "-DON_HOST=ON", "-DCMAKE_BUILD_TYPE=Debug"]
    tools.run(cmake, "-S", EXAMPLE, "-B", build, *settings)
    tools.run(cmake, "--build", build)
    return build / "stencil", [*reference, "--host"], debugger


def test_a_good_run_never_stops(stage, example):
    program, reference, debugger = example
    other = stage.start(*reference)
    session = debug(debugger, program, ["run"], env=stage.env)
    assert "All 100 steps match" in session.text and "exited normally" in session.text
    other.end()


def test_it_stops_at_the_faulty_step_and_index(stage, example):
    program, reference, debugger = example
    other = stage.start(*reference)
    session = debug(debugger, program, ["run", "frame", "print step"], arguments=[37], env=stage.env)
    assert "SIGTRAP" in session["run"] and " main (" in session["frame"]
    assert session.value("print step") == "37"
    other.end(1)
    assert "went wrong at step 37" in other.output
    for text in (session["run"], other.output):
        assert "check 37 failed" in text and "MISMATCH  1 of 262,144" in text and "[123, 45]" in text


def test_the_header_takes_cuda_types_under_nvcc(tmp_path):
    source = tools.PROGRAMS / "lockstep_types.cu"
    options = [
        "-std=c++17",
        "-Werror=all-warnings",
        "-Wno-deprecated-gpu-targets",
        f"-I{gpudiff.include_dir()}",
    ]
    assert tools.run(tools.need_nvcc(), *options, "-cuda", source, "-o", tmp_path / "types.ii") == ""
