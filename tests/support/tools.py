"""Finds the debuggers and the toolkit, and builds the test programs."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BUILT = ROOT / "build" / "test-programs"
CXX = os.environ.get("CXX", "g++")


def run(*command, **options):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout + done.stderr


@functools.cache
def find_debugger(name):
    """Its path, or None if it is missing or has no Python."""
    chosen = os.environ.get("GPUDIFF_TEST_" + name.upper().replace("-", "_"))
    own = ROOT / ".tools" / "cuda-gdb" / "bin" / "cuda-gdb" if name == "cuda-gdb" else None
    for path in filter(None, map(shutil.which, filter(None, [chosen, name, own]))):
        if subprocess.run([path, "-nx", "-batch", "-ex", "python pass"], capture_output=True).returncode == 0:
            return str(path)
    return None


def need_debugger(name):
    return find_debugger(name) or pytest.skip(f"needs {name} with Python")


def need_nvcc():
    return shutil.which("nvcc") or pytest.skip("needs the CUDA toolkit: nvcc is not on PATH")


def cuda_include():
    """The directory of cuda.h."""
    if shutil.which("nvcc"):
        return Path(need_nvcc()).resolve().parents[1] / "include"
    return Path(next(iter(pytest.importorskip("nvidia.cuda_runtime").__path__))) / "include"


def _build(name, source, compiler, *flags):
    """Once for each state of the sources, also across test processes. `source` is a file or a folder."""
    sources = sorted(source.glob("*.cpp")) if source.is_dir() else [source]
    inputs = [*sources, *sorted(sources[0].parent.glob("*.hpp"))]
    digest = hashlib.sha1(repr((compiler, flags)).encode() + b"".join(map(Path.read_bytes, inputs)))
    output = BUILT / digest.hexdigest()[:16] / name
    output.parent.mkdir(parents=True, exist_ok=True)
    with open(output.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            run(compiler, "-std=c++20", "-g", *sources, "-o", output.with_name("draft"), *flags)
            output.with_name("draft").rename(output)
    return output


def host_program(source, *flags):
    source = PROGRAMS / source
    return _build(source.stem, source, CXX, "-pthread", *flags)


def driver_double():
    """The directory that holds it."""
    flags = ["-shared", "-fPIC", f"-I{cuda_include()}", "-Wl,-soname,libcuda.so.1,-Bsymbolic"]
    return _build("libcuda.so.1", PROGRAMS / "driver_double", CXX, *flags).parent


def double_program(source, *flags):
    double = driver_double()
    return host_program(
        source, f"-I{cuda_include()}", double / "libcuda.so.1", f"-Wl,-rpath,{double}", *flags
    )


def cuda_program(source, *flags, architecture="native"):
    """`source` is a name in programs/, or a path."""
    source = PROGRAMS / source
    stubs = cuda_include().parent / "lib64" / "stubs"
    return _build(
        source.stem,
        source,
        need_nvcc(),
        f"-arch={architecture}",
        f"-L{stubs}",
        "-Xlinker=--as-needed",
        "-lcuda",
        *flags,
    )


@functools.cache
def gpu_architecture():
    capability = run("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader").split()[0]
    return "sm_" + capability.replace(".", "")


def program_with_ptx(source, *flags):
    """As `-arch=sm_90` builds it. `-arch=native` keeps no PTX."""
    return cuda_program(source, *flags, architecture=gpu_architecture())


def line_of(source, marker):
    lines = (PROGRAMS / source).read_text().splitlines()
    return f"{Path(source).name}:{next(number for number, line in enumerate(lines, 1) if marker in line)}"
