"""The benchmark's tables, as it prints them and as the manual has them."""

import subprocess
import sys

import pytest

from support import tools

PAGE = tools.ROOT / "docs" / "performance.md"


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.syspath_prepend(tools.ROOT)
    from benchmarks import rows

    return rows


def benchmark(*words, first="pass"):
    code = f"import sys; sys.path.insert(0, 'tests')\n{first}\nimport benchmarks.__main__"
    return subprocess.run(
        [sys.executable, "-c", code, *words], cwd=tools.ROOT, capture_output=True, text=True
    )


def test_a_printed_table_reads_back_with_its_limits(rows):
    ours, peer = rows.Timing(1250, 1200, 1300), rows.Timing(0.5, 0.25, 0.75)
    written = [
        rows.without_target("a", ours, "b", peer),
        rows.within("c", ours, 1.5, "d", peer),
        rows.within("e", ours, 0.1, "f", peer),
        rows.at_most_more("g", ours, 2000, "h", peer),
        rows.under("i", ours, 0.5, "j", peer),
    ]
    assert rows.read_tables(f"# Title\n\n| A | B |\n|---|---|\n\n{rows.markdown(written)}\n") == written
    assert [row.limit for row in written] == [None, 0.75, 0.05, 2000.5, 0.5]


def test_the_verdicts_in_the_manual_follow_from_its_figures(rows):
    text = PAGE.read_text()
    found = rows.read_tables(text)
    assert [row.holds for row in found if row.limit] == [
        line.endswith("| yes |") for line in text.splitlines() if line.endswith(("| yes |", "| **no** |"))
    ]


def test_a_page_is_drawn_without_measuring(tmp_path):
    done = benchmark("--from", PAGE, "--chart", tmp_path / "chart.png")
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_a_group_that_fails_loses_no_other_row():
    failing = """
from benchmarks import library, rows
def cpu_rows(facts):
    yield rows.under("before the failure", rows.Timing(1, 1, 1), 2, "a peer", rows.Timing(1, 1, 1))
    raise RuntimeError("no room")
library.cpu_rows = cpu_rows
"""
    done = benchmark("--only", "cpu", "start", first=failing)
    assert done.returncode == 1
    assert "| before the failure |" in done.stdout and "gdb with the plugin |" in done.stdout
    assert "no room" in done.stderr and "Incomplete: cpu" in done.stdout
