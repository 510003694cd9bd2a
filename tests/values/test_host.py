"""Values at a stop in host code. The cases are the `truth` statements in programs/."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest

from support.tools import CXX
from values import harness

HEAVY = harness.ROOT / ".tools" / "heavy"


def include(header, *folders):
    for folder in folders:
        if (Path(folder) / header).exists():
            return f"-I{folder}"
    pytest.skip(f"needs {header}: run scripts/install-heavy")


def from_conda(header, *libraries):
    return [include(header, HEAVY / "include"), f"-L{HEAVY}/lib", f"-Wl,-rpath,{HEAVY}/lib", *libraries]


def kokkos():
    flag = include("Kokkos_Core.hpp", "/usr/include/kokkos", "/usr/include/trilinos")
    return [flag, "-fopenmp", "-ltrilinos_kokkoscore" if "trilinos" in flag else "-lkokkoscore"]


def torch():
    return from_conda("ATen/ATen.h", "-ltorch_cpu", "-lc10")


class Build(NamedTuple):
    source: str
    flags: Callable[[], list[str]] = list
    marks: tuple[pytest.MarkDecorator, ...] = ()
    nvcc: bool = False


heavy = (pytest.mark.heavy,)
BUILDS = {
    "language": Build("language.cpp"),
    "optimised": Build("optimised.cpp", lambda: ["-O2"]),
    "standard": Build("standard.cpp"),
    "own_classes": Build("own_classes.cpp"),
    "cuda_types": Build("cuda_types.cpp", harness.cuda_includes),
    "thrust": Build(
        "thrust.cpp", lambda: [*harness.cuda_includes(), "-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP"]
    ),
    "thrust_on_gpu": Build("thrust.cpp", marks=(pytest.mark.gpu,), nvcc=True),
    "eigen": Build("eigen.cpp", lambda: [include("Eigen/Core", "/usr/include/eigen3")], heavy),
    "opencv": Build(
        "opencv.cpp", lambda: [include("opencv2/core.hpp", "/usr/include/opencv4"), "-lopencv_core"], heavy
    ),
    "kokkos": Build("kokkos.cpp", kokkos, heavy),
    "torch": Build("torch.cpp", lambda: [*torch(), "-femit-class-debug-always"], heavy),
    "torch_declared": Build("torch_declared.cpp", torch, heavy),
    "ggml": Build("ggml.cpp", lambda: from_conda("ggml.h", "-lggml-base"), heavy),
    "cutlass": Build(
        "cutlass.cpp", lambda: [*from_conda("cutlass/cutlass.h"), *harness.cuda_includes()], heavy
    ),
}


def compile_(build, folder):
    program = folder / "program"
    compiler = [harness.need_nvcc(), "-x", "cu", "-arch=native"] if build.nvcc else [CXX]
    harness.run(*compiler, "-std=c++20", "-g", harness.PROGRAMS / build.source, "-o", program, *build.flags())
    return program


@pytest.mark.parametrize(
    ("name", "expression"),
    [
        pytest.param(name, expression, marks=build.marks)
        for name, build in BUILDS.items()
        for expression in harness.expressions(build.source)
    ],
)
def test_value(name, expression, any_debugger, once, tmp_path_factory):
    build = BUILDS[name]
    init_file = (harness.PROGRAMS / build.source).with_suffix(".py")
    program = once(name, lambda: compile_(build, tmp_path_factory.mktemp(name)))
    results = once(
        (name, any_debugger),
        lambda: harness.inspect_main(any_debugger, program, init_file if init_file.exists() else None),
    )
    harness.check(expression, *results[expression])
