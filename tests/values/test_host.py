"""Values at a stop in host code. The cases are the `truth` statements in programs/."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest

from support import tools
from values import harness

OLDEST, NEWEST = (harness.ROOT / ".tools" / name for name in ("oldest", "newest"))
NEWEST_CCCL = NEWEST / "cccl/nvidia/cu13/include/cccl"
OLDEST_CUTLASS = OLDEST / "cutlass/cutlass_library/source/include"
ON_HOST = "-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP"


def include(header, *folders):
    for folder in folders:
        if (Path(folder) / header).exists():
            return f"-I{folder}"
    pytest.skip(f"needs {header}: run scripts/install-heavy")


def linked(prefix, *libraries):
    return [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", *libraries] if prefix else list(libraries)


def cccl(folder, *flags):
    """With the toolkit's other headers."""
    return [include("thrust/version.h", folder), *harness.cuda_includes()[1:], *flags]


def eigen(folder, *flags):
    return [include("Eigen/Core", folder), *flags]


def opencv(folder, prefix=None, *flags):
    return [include("opencv2/core.hpp", folder), *linked(prefix, "-lopencv_core"), *flags]


def from_conda(prefix, header, *flags):
    return [include(header, prefix / "include"), *linked(prefix, *flags)]


def kokkos(folder, *flags):
    return [include("Kokkos_Core.hpp", folder), *flags]


def torch(prefix, *flags):
    return from_conda(prefix, "ATen/ATen.h", "-ltorch_cpu", "-lc10", *flags)


def cutlass(folder):
    return [include("cutlass/cutlass.h", folder), *harness.cuda_includes()]


class Build(NamedTuple):
    source: str
    flags: Callable[[], list[str]] = list
    marks: tuple[pytest.MarkDecorator, ...] = ()
    nvcc: bool = False
    # The expressions that this release cannot make, which the program leaves out by #if.
    lacks: str = ""


def heavy(source, flags, *arguments, lacks=""):
    return Build(source, partial(flags, *arguments), (pytest.mark.heavy,), lacks=lacks)


ALL_CLASSES = "-femit-class-debug-always"
BUILDS = {
    "language": Build("language.cpp"),
    "optimised": Build("optimised.cpp", lambda: ["-O2"]),
    "standard": Build("standard.cpp"),
    "own_classes": Build("own_classes.cpp"),
    "cuda_types": Build("cuda_types.cpp", harness.cuda_includes),
    "cuda_types_newest": heavy("cuda_types.cpp", cccl, NEWEST_CCCL),
    "thrust": Build("thrust.cpp", lambda: [*harness.cuda_includes(), ON_HOST]),
    "thrust_oldest": heavy("thrust.cpp", cccl, OLDEST / "include", ON_HOST, "-std=c++17"),
    "thrust_newest": heavy("thrust.cpp", cccl, NEWEST_CCCL, ON_HOST),
    "thrust_on_gpu": Build("thrust.cpp", marks=(pytest.mark.gpu,), nvcc=True),
    "thrust_namespace": heavy("thrust_namespace.cpp", cccl, NEWEST_CCCL),
    "thrust_wrapped": heavy("thrust_namespace.cpp", cccl, NEWEST_CCCL, "-DTHRUST_WRAPPED_NAMESPACE=mine"),
    "eigen": heavy("eigen.cpp", eigen, "/usr/include/eigen3"),
    "eigen_oldest": heavy(
        "eigen.cpp", eigen, OLDEST / "include/eigen3", "-std=c++14", lacks="halves|brains|reshaped.*"
    ),
    "eigen_newest": heavy("eigen.cpp", eigen, NEWEST / "include/eigen3"),
    "opencv": heavy("opencv.cpp", opencv, "/usr/include/opencv4", lacks="v5_.*"),
    "opencv_oldest": heavy("opencv.cpp", opencv, OLDEST / "include", OLDEST, lacks="halves|v5_.*"),
    "opencv_newest": heavy("opencv.cpp", opencv, NEWEST / "include/opencv5", NEWEST),
    "opencv_unknown": Build("opencv_unknown.cpp"),
    "kokkos": heavy("kokkos.cpp", kokkos, "/usr/include/trilinos", "-ltrilinos_kokkoscore", "-std=c++17"),
    "kokkos_oldest": heavy("kokkos.cpp", from_conda, OLDEST, "Kokkos_Core.hpp", "-lkokkoscore", "-std=c++17"),
    "kokkos_specialised": Build("kokkos_specialised.cpp"),
    "torch_oldest": heavy("torch.cpp", torch, OLDEST, ALL_CLASSES, "-std=c++17", lacks="later.*|fnuz|narrow"),
    "torch_newest": heavy("torch.cpp", torch, NEWEST, ALL_CLASSES),
    "torch_declared": heavy("torch_declared.cpp", torch, NEWEST),
    "ggml_oldest": heavy("ggml.cpp", from_conda, OLDEST, "ggml.h", "-lggml-base"),
    "ggml_newest": heavy("ggml.cpp", from_conda, NEWEST, "ggml.h", "-lggml-base"),
    "cutlass_oldest": heavy("cutlass.cpp", cutlass, OLDEST_CUTLASS, lacks="e2m1.*|scales"),
    "cutlass_newest": heavy("cutlass.cpp", cutlass, NEWEST / "include"),
}


def compile_(build):
    source = harness.PROGRAMS / build.source
    if build.nvcc:
        return tools.cuda_program(source, "--x=cu", *build.flags())
    return tools.host_program(source, *build.flags())


@pytest.mark.parametrize(
    ("name", "expression"),
    [
        pytest.param(name, expression, marks=build.marks)
        for name, build in BUILDS.items()
        for expression in harness.expressions(build.source)
        if not re.fullmatch(build.lacks, expression)
    ],
)
def test_value(name, expression, any_debugger, once, tmp_path_factory):
    build = BUILDS[name]
    init_file = (harness.PROGRAMS / build.source).with_suffix(".py")
    program = once(name, lambda: compile_(build))
    results = once(
        (name, any_debugger),
        lambda: harness.inspect_main(
            any_debugger, program, tmp_path_factory.mktemp(name), init_file if init_file.exists() else None
        ),
    )
    harness.check(expression, *results[expression])
