"""Arrays and numbers that C++ does not have, through the commands."""

import shutil

import numpy as np
import pytest

from support import tools
from support.debugger import debug
from values.harness import PROGRAMS

T = np.arange(1, 7, dtype="f4")
TABLE = T.reshape((2, 3), order="F")
GRID = np.arange(1, 21, dtype="f4").reshape((4, 5), order="F")
# A Fortran program's a(i, j) is [i - 1, j - 1].
FORTRAN = {
    "t": T,
    "grid": GRID,
    "table": TABLE,
    "&grid": GRID,
    "shifted": TABLE,
    "held%a": TABLE,
    "stepped": T[::2],
    "backwards": T[::-2],
    "both": GRID[::-2, 1::3],
    "keys": np.array([10, 20, 30], "i4"),
    "waves": np.array([1 + 2j, 3 + 4j], "c8"),
    "allocated_": np.arange(1.0, 25).reshape((2, 3, 4), order="F"),
    "grid(2,:)": GRID[1],
    "grid(2:3,5:1:-2)": GRID[1:3, ::-2],
    "grid(3:3,2:4)": GRID[2:3, 1:4],
    "t(6:1:-1)": T[::-1],
    "stepped(3:2:-1)": T[::2][:0:-1],
    "shifted(1,0:1)": TABLE[1, 1:],
    "particles(2)%m": np.array([[1, 3], [2, 4]], "f4"),
}
REFUSED = {
    "missing": "not allocated or associated",
    "loose": "not allocated or associated",
    "backwards(2:3)": "negative stride",
    "both(1,2)": "negative stride",
    "t(6:1:-1)(2:3)": "negative stride",
    "held": "Name them",
}


def compiled(compiler, source, folder):
    path = shutil.which(compiler) or pytest.skip(f"needs {compiler}")
    tools.run(path, "-g", PROGRAMS / source, "-o", "program", cwd=folder)
    return folder / "program"


@pytest.fixture(scope="module")
def fortran(tmp_path_factory):
    return compiled("gfortran", "arrays.f90", tmp_path_factory.mktemp("fortran"))


@pytest.mark.parametrize("settings", [[], ["set language c", "set fortran repack-array-slices on"]])
def test_fortran_arrays(any_debugger, fortran, tmp_path, settings):
    stop = tools.line_of(PROGRAMS / "arrays.f90", "The debugger stops here")
    dumps = [f"gpu-dump {name} {tmp_path}/{number}.npy" for number, name in enumerate(FORTRAN)]
    inside = [
        f"gpu-dump assumed_shape {tmp_path}/assumed.npy",
        "gpu-print assumed_size",
        f"gpu-dump assumed_size(1,1)@(4,5) {tmp_path}/first.npy --order F",
    ]
    records = f"gpu-dump particles {tmp_path}/particles.npz"
    refused = [f"gpu-print {name}" for name in REFUSED]
    session = debug(
        any_debugger, fortran, [f"break {stop}", "run", *settings, *inside, "up", *dumps, *refused, records]
    )

    for number, (name, expected) in enumerate(FORTRAN.items()):
        np.testing.assert_array_equal(np.load(tmp_path / f"{number}.npy"), expected, name, strict=True)
    np.testing.assert_array_equal(np.load(tmp_path / "assumed.npy"), FORTRAN["both"])
    np.testing.assert_array_equal(np.load(tmp_path / "first.npy"), GRID)
    assert "its size is assumed" in session["gpu-print assumed_size"]
    for name, message in REFUSED.items():
        assert message in session[f"gpu-print {name}"]
    with np.load(tmp_path / "particles.npz") as fields:
        assert list(fields["particles.m[0][1]"]) == [3, 3, 3]
        assert list(fields["particles.k"]) == [10, 20, 30]


def test_a_watch_reads_fortran_arrays(gdb, fortran, tmp_path):
    stop = tools.line_of(PROGRAMS / "arrays.f90", "The debugger stops here")
    np.save(tmp_path / "both.npy", FORTRAN["both"])
    session = debug(gdb, fortran, [f"gpu-watch {stop} assumed_shape {tmp_path}/both.npy", "run"])
    assert "exited normally" in session["run"] and "1 hit, 1 match" in session["run"]


def test_big_endian_numbers_are_refused(any_debugger, tmp_path):
    refused = [f"gpu-compare {name} 1" for name in ("headers", "headers[0].weights", "headers[0].count")]
    accepted = ["gpu-compare headers[0].tag 1", "gpu-compare headers[0].count+0 headers[1].tag"]
    program = compiled("gcc", "foreign.c", tmp_path)
    session = debug(any_debugger, program, ["break main", "run", *refused, *accepted])
    assert all("is big-endian" in session[command] for command in refused)
    assert all(session[command].startswith("MATCH") for command in accepted)
