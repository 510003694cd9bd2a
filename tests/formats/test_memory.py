"""Memory does not grow with the file."""

import os
import subprocess
import sys

import pytest

PRELUDE = """
import zipfile
from gpudiff import formats
from gpudiff.formats import npy_header

MIB = 1 << 20

def zeros(mib):
    return formats.Item("a", "float32", (mib * MIB // 4,), [memoryview(bytes(MIB))] * mib)

def peak():
    return next(int(line.split()[1]) >> 10 for line in open("/proc/self/status") if "VmHWM" in line)

before = peak()
"""
CASES = {
    "written and mapped": """
for name in ("a.npy", "a.npz", "a.safetensors"):
    formats.write(name, [zeros(128)], force=False)
    assert formats.open_array(name).nbytes == 128 * MIB
""",
    "compressed and big-endian": """
with zipfile.ZipFile("a.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
    with archive.open("a.npy", "w") as member:
        member.write(npy_header.encode("float32", (32 * MIB,)).replace(b"<f4", b">f4"))
        for chunk in zeros(128).chunks:
            member.write(chunk)
assert formats.open_array("a.npz").nbytes == 128 * MIB
""",
    "text on one line": """
item = zeros(8)
formats.write("a.csv", [formats.Item("a", "float32", (1, *item.shape), item.chunks)], force=False)
assert formats.open_array("a.csv", dtype="float32").nbytes == 8 * MIB
""",
}


@pytest.mark.parametrize("case", CASES)
def test_peak_memory(tmp_path, case):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    script = PRELUDE + CASES[case] + "print(peak() - before)"
    try:
        assert (
            int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)) < 80
        )
    finally:
        # pytest keeps the folders of its last runs.
        for path in tmp_path.iterdir():
            path.unlink()
