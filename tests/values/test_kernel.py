"""Values in device code, whose debug information has address spaces and lacks namespaces and base classes."""

import pytest

from values import harness

SOURCE = harness.PROGRAMS / "kernel.cu"
ARGUMENTS = harness.expressions("kernel.cu")

# The address space, the shape, and the first number that the kernel holds there.
ARRAYS = {
    "global_table": ("global", [4], 1),
    "constant_table": ("constant", [2, 3], 2),
    "managed_table": ("global", [5], 3),
    "local_row": ("local", [3], 4),
    "shared_tile": ("shared", [4, 8], 5),
    "shared_array": ("shared", [3], 6),
    "dynamic_tile": ("shared", None, 7),
    "weights.values": ("generic", [3], 8),
    "bias": ("parameter", [], 9),
}
PRETENDED_ADDRESS = 0x2000


def nvcc(*options):
    harness.run(harness.need_nvcc(), "-std=c++17", "-g", "-G", SOURCE, *options)


@pytest.fixture(scope="module")
def in_cubin(cuda_debugger, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cubin")
    truth, found, arguments = (folder / name for name in ("truth", "found", "arguments"))
    nvcc("-arch=sm_80", "-o", folder / "program", "--keep", "--keep-dir", folder)
    harness.run(folder / "program", truth, arguments)
    call = f"{str(truth)!r}, {str(found)!r}, {str(arguments)!r}, {list(ARRAYS)!r}, {PRETENDED_ADDRESS}"
    # cuda-gdb files the GPU under this architecture's name, and reads address spaces only for it.
    before = ["set architecture m68k"]
    harness.debug(
        cuda_debugger, next(folder.glob("kernel*.cubin")), [f"python probe.in_cubin({call})"], before
    )
    return harness.results(truth, found)


@pytest.fixture(scope="module")
def in_kernel(cuda_debugger, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    truth, found = folder / "truth", folder / "found"
    nvcc("-arch=native", "-o", folder / "program")
    lines = SOURCE.read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "The debugger stops here" in text)
    commands = [
        f"break kernel.cu:{line}",
        f"run '{truth}'",
        f"python probe.in_frame({str(truth)!r}, {str(found)!r}, {list(ARRAYS)!r})",
    ]
    output = harness.debug(cuda_debugger, folder / "program", commands)
    assert "CUDA kernel" in output, output
    return harness.results(truth, found)


def check_array(expression, found):
    assert "error" not in found, found["error"]
    assert found["dtype"] == ("int32" if expression == "bias" else "float32")
    assert (found["space"], found["shape"]) == ARRAYS[expression][:2]


@pytest.mark.parametrize("expression", ARGUMENTS)
def test_argument_by_device_types(in_cubin, expression):
    harness.check(expression, *in_cubin[expression])


@pytest.mark.parametrize("expression", ARRAYS)
def test_array_by_device_types(in_cubin, expression):
    _, found = in_cubin[expression]
    check_array(expression, found)
    assert found["address"] == PRETENDED_ADDRESS


@pytest.mark.gpu
@pytest.mark.parametrize("expression", ARGUMENTS)
def test_argument_in_kernel(in_kernel, expression):
    harness.check(expression, *in_kernel[expression])


@pytest.mark.gpu
@pytest.mark.parametrize("expression", ARRAYS)
def test_array_in_kernel(in_kernel, expression):
    _, found = in_kernel[expression]
    check_array(expression, found)
    assert found["first"] == ARRAYS[expression][2]
