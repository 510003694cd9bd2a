"""Output fits a terminal's width, and stays whole everywhere else."""

import os
import re
import sys

import numpy as np
import pytest

from gpudiff_common.screen import wrapped
from gpudiff_common.syntax import usages
from gpudiff_common.syntax.watches import WATCH
from support import tools
from support.debugger import Terminal, debug


@pytest.fixture
def arrays(tmp_path):
    """Of a and b, the last 10 columns of the first 10 rows differ, and one element of row 155."""
    expected = np.random.default_rng(0).normal(size=(160, 640)).astype(np.float32)
    actual = expected.copy()
    actual[:10, 630:] = actual[155, 3] = 0
    np.save(tmp_path / "a.npy", actual)
    np.save(tmp_path / "b.npy", expected)
    return tmp_path


def widest(text):
    return max(map(len, re.sub(r"\x1b\[[\d;]*m", "", text).splitlines()))


def map_rows(text):
    return dict(re.findall(r"^ +([\d,]+) ([.oxX#]+)\r?$", text, re.M))


def in_shell(folder, columns, *words):
    child = pytest.importorskip("pexpect").spawn(
        sys.executable,
        ["-m", "gpudiff", *words],
        cwd=folder,
        env=os.environ | {"TERM": "dumb", "COLUMNS": ""},
        encoding="utf-8",
        dimensions=(50, columns),
    )
    return child.read()


@pytest.mark.parametrize(
    ("columns", "cells", "corner"), [(30, 16, "x"), (40, 32, "X"), (60, 32, "X"), (72, 64, "#")]
)
def test_the_map_merges_cells_to_fit(arrays, columns, cells, corner):
    text = in_shell(arrays, columns, "compare", "a.npy", "b.npy", "--map", "--show", "0")
    rows = map_rows(text)
    assert widest(text) <= columns and f"a cell is 10 x {640 // cells};" in text
    assert rows.pop("0") == "." * (cells - 1) + corner and rows.pop("150") == "o" + "." * (cells - 1)
    assert list(rows.values()) == ["." * cells] * 14


@pytest.mark.parametrize("shape", [(5,), (65,), (100_001,), (3, 67), (30, 40, 50)])
def test_the_last_element_shows_in_a_merged_map(tmp_path, shape):
    actual = np.zeros(shape, np.int8)
    actual.flat[-1] = 1
    np.save(tmp_path / "a.npy", actual)
    marks = "".join(map_rows(in_shell(tmp_path, 30, "compare", "a.npy", "0", "--map")).values())
    assert set(marks[:-1]) == {"."} and marks[-1] != "."


@pytest.mark.parametrize("columns", [40, 60])
def test_every_command_fits_the_debuggers_width(any_debugger, arrays, columns):
    commands = {
        "gpu-compare a.npy b.npy --map": "101 of 102,400 differ",
        "gpu-compare a.npy a.npy": "MATCH  102,400 elements",
        "gpu-print a.npy": "[159, 0]",
        "gpu-print --help": "--strides",
        "gpu-compare a.npy b.npy 3": "too many operands",
    }
    with Terminal(any_debugger, None) as terminal:
        terminal.run(f"cd {arrays}", "set editing off", f"set width {columns}")
        for command, part in commands.items():
            text = terminal.run(command)
            assert part in text and widest(text) < columns, command
        report = terminal.json("gpu-compare a.npy b.npy --map --json")
        terminal.run("set width unlimited")
        assert report == terminal.json("gpu-compare a.npy b.npy --map --json")


def test_a_watch_fits_too(gdb):
    with Terminal(gdb, tools.host_program("host.cpp")) as terminal:
        terminal.run("gpu-watch stop_here global -1 --map", "set width 40")
        report = re.search(r"^gpu-watch 1.*? ms$", terminal.run("run"), re.M | re.S)[0]
    assert widest(report) < 40 and {len(row) for row in map_rows(report).values()} == {32}


def test_captured_and_batch_output_keeps_its_lines(gdb, arrays):
    command = "gpu-compare a.npy b.npy --map"
    batch = debug(gdb, None, [f"cd {arrays}", "set width 40", command])[command]
    with Terminal(gdb, None) as terminal:
        captured = terminal.run(f"cd {arrays}", "set editing off", "set width 40", f"pipe {command} | cat")
    piped = tools.run(
        "sh", "-c", f"COLUMNS=40 '{sys.executable}' -m gpudiff compare a.npy b.npy --map; true", cwd=arrays
    )
    for text in (batch, captured, piped):
        assert len(map_rows(text)["0"]) == 64
        assert "  float32 (160, 640), rtol 1.3e-06, atol 1e-05; file" in text


@pytest.mark.parametrize(
    ("line", "pieces"),
    [
        (
            "  worst   [451, 997]: 0.123456 vs 83.7637",
            ["  worst   [451, 997]:", "          0.123456 vs 83.7637"],
        ),
        ("the largest is to be found at [0, 30]", ["the largest is to be found at", "  [0, 30]"]),
        ("Wrote " + "/long" * 10 + ": x", ["Wrote", "  " + "/long" * 10 + ":", "  x"]),
        ('{"text": "' + "one line " * 9 + '"}', ['{"text": "' + "one line " * 9 + '"}']),
        ("\x1b[1;31m#\x1b[0m " * 15, ["\x1b[1;31m#\x1b[0m " * 15]),
    ],
)
def test_where_a_line_breaks(line, pieces):
    assert wrapped(line, 34).split("\n") == pieces


def test_help_fits_80_columns():
    """gdb prints `help` itself, as it is."""
    commands = [it for it in [*vars(usages).values(), WATCH] if isinstance(it, usages.Usage)]
    assert commands and [it.name for it in commands if widest(it.help()) > 79] == []
