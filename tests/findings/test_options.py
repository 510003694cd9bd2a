"""--truth, --map and --plot."""

import locale
import subprocess

import numpy as np
import pytest

import gpudiff
from support.debugger import Terminal, debug


@pytest.fixture
def sides():
    expected = np.random.default_rng(0).normal(size=(160, 640)).astype(np.float32)
    actual = expected.copy()
    actual[:10, 630:] = 0
    actual[155, 3] = np.nan
    return actual, expected


@pytest.fixture
def files(sides, tmp_path):
    for name, array in zip(("actual", "expected"), sides, strict=True):
        np.save(tmp_path / name, array)
    return f"{tmp_path}/actual.npy {tmp_path}/expected.npy"


def test_truth_says_which_side_is_closer_and_by_how_much(compare):
    truth = np.random.default_rng(0).normal(size=(50, 70))
    near, far = truth.astype(np.float32), truth.astype(np.float16).astype(np.float32)
    errors = [np.abs(side - truth) for side in (near, far)]
    report = compare(near, far, truth=truth)
    assert report.truth["closer"] == "actual"
    for side, error in zip(("actual", "expected"), errors, strict=True):
        assert report.truth[side] == pytest.approx(
            {"mean": error.mean(), "largest": error.max(), "nonfinite": 0}, rel=1e-5
        )
    assert f"actual is closer to truth by {errors[1].mean() / errors[0].mean():.3g}x" in str(report)
    assert compare(far, near, truth=truth).truth["closer"] == "expected"
    same = compare(near, near, truth=truth)
    assert same.match and "neither is closer" in str(same)
    near[0, 0] = np.nan
    assert compare(near, far, truth=truth).truth["closer"] == "expected"
    assert compare(near, far, truth=truth, slice="1:").truth["closer"] == "actual"


def test_a_truth_in_text_keeps_its_digits(tmp_path):
    truth = np.random.default_rng(0).normal(size=100)
    np.savetxt(tmp_path / "truth.csv", truth)
    near = truth.astype(np.float32)
    reports = [gpudiff.compare(near, near, truth=given) for given in (truth, tmp_path / "truth.csv")]
    assert reports[0].truth == reports[1].truth and reports[1].truth["actual"]["largest"] > 0


def test_a_truth_lends_the_sides_no_dtype(tmp_path):
    np.ones(8, np.float32).tofile(tmp_path / "ones.bin")
    with pytest.raises(gpudiff.Error, match="raw bytes have no dtype"):
        gpudiff.compare(f"file:{tmp_path}/ones.bin", 1, truth=np.ones(4))


def test_figures_are_the_same_in_a_locale_with_decimal_commas(tmp_path, monkeypatch):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "commas"], capture_output=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "commas")
    except locale.Error:
        pytest.skip("needs the sources of the locales")
    try:
        truth = np.random.default_rng(0).normal(size=100).astype(np.float32)
        report = gpudiff.compare(truth + 0.37, truth, truth=truth)
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
    assert (report.truth["actual"]["mean"], report.findings[0]["offset"]) == (0.37, 0.37)


def test_a_truth_of_another_size_is_an_error(sides):
    with pytest.raises(gpudiff.Error, match=r"sizes differ.*truth"):
        gpudiff.compare(*sides, truth=np.zeros(7))


def cells(report):
    lines = str(report).splitlines()
    start = next(number for number, line in enumerate(lines) if line.startswith("  map"))
    rows = [line.split() for line in lines[start + 1 :]]
    return {row[0]: row[1] for row in rows if len(row) == 2 and set(row[1]) <= set(".oxX#")}


def test_the_map_shows_where_and_how_densely(compare, sides):
    rows = cells(compare(*sides, map=True))
    assert rows.pop("0") == "." * 63 + "#" and rows.pop("150") == "o" + "." * 63
    assert list(rows.values()) == ["." * 64] * 14


@pytest.mark.parametrize("shape", [(), (5,), (3_000_001,), (7, 1), (30, 40, 50), (2, 3, 4, 5, 1)])
def test_one_mismatch_shows_at_any_rank(compare, shape):
    actual = np.zeros(shape, np.int8)
    actual.flat[-1] = 1
    marks = "".join(cells(compare(actual, np.zeros_like(actual), map=True)).values())
    assert set(marks[:-1]) <= {"."} and marks[-1] != "." and len(marks) <= 16 * 64


def test_the_map_has_colour_only_on_a_terminal(any_debugger, files):
    command = f"gpu-compare {files} --map"
    assert "\033[" not in debug(any_debugger, None, [command], env={"TERM": "xterm"})[command]
    for no_color, has_colour in (("", True), ("1", False)):
        with Terminal(any_debugger, None, env={"TERM": "xterm", "NO_COLOR": no_color}) as terminal:
            output = terminal.run("set style enabled on", command)
        assert "a cell is 10 x 10" in output and ("\033[1;31m#" in output) == has_colour


def test_the_debugger_takes_truth_and_plot(any_debugger, files, tmp_path):
    pytest.importorskip("matplotlib")
    command = f"gpu-compare {files} --truth {files.split()[1]} --plot {tmp_path}/plot.png --json"
    assert debug(any_debugger, None, [command]).json(command)["truth"]["closer"] == "expected"
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_plot_draws_every_error(compare, sides, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    from gpudiff.engine import plotting

    drawn, draw = [], plotting.draw
    monkeypatch.setattr(
        plotting, "draw", lambda picture, report: drawn.append(picture) or draw(picture, report)
    )
    compare(*sides, plot=tmp_path / "plot.png", force=True)
    picture = drawn[0]
    errors = np.nan_to_num(np.abs(sides[0] - sides[1]))
    assert picture["errors"] == np.pad(errors, ((0, 0), (0, 2))).reshape(-1, 3).max(axis=1).tolist()
    assert picture["expected"] == sides[1][:, ::3].ravel().tolist()
    assert (sum(picture["mismatches"]), [sum(counts) for counts in picture["histograms"]]) == (101, [0, 100])
    assert all(other == picture for other in drawn)


@pytest.mark.parametrize(
    "actual", [np.float32(2), np.arange(5000), np.full((9, 9), np.nan), np.ones((4, 5, 6))]
)
def test_any_array_can_be_plotted(actual, tmp_path):
    image = pytest.importorskip("matplotlib.image")
    assert gpudiff.compare(np.array(actual), 1, plot=tmp_path / "plot.png").warnings == []
    assert image.imread(tmp_path / "plot.png").std() > 0


def test_a_plot_replaces_no_file_unasked(sides, tmp_path):
    (tmp_path / "kept.png").write_text("kept")
    for name, advice in (("kept.png", "--force"), ("plot.jpg", "end in .png"), ("no/plot.png", "Create it")):
        with pytest.raises(gpudiff.Error, match=advice):
            gpudiff.compare(*sides, plot=tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_a_file_for_the_mismatches_is_checked_first(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "kept.npz").write_text("kept")
    for name, advice in (("~/kept.npz", "Add --force"), ("~/no/wrong.npz", "Create it")):
        with pytest.raises(gpudiff.Error, match=advice):
            gpudiff.compare(np.zeros(2), np.zeros(3), save=name)


def test_the_report_outlives_a_plot_that_cannot_be_written(sides, tmp_path):
    pytest.importorskip("matplotlib")
    (tmp_path / "folder.png").mkdir()
    report = gpudiff.compare(*sides, plot=tmp_path / "folder.png", force=True)
    assert report.mismatches == 101 and "cannot write" in report.warnings[0]
