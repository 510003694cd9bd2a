"""--ref-slice: a rank's share against its part of the whole."""

import json
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpudiff
from support import tools

WHOLE = np.arange(23 * 17, dtype="float32").reshape(23, 17)
BOUNDS = st.none() | st.integers(-25, 25)
SLICES = st.tuples(*[st.builds(slice, BOUNDS, BOUNDS, st.integers(1, 6))] * 2)


def indices(report):
    return [tuple(mismatch["index"]) for mismatch in json.loads(report.to_json())["first"]]


def text_of(index):
    return ",".join(f"{it.start}:{it.stop}:{it.step}" for it in index).replace("None", "")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(SLICES, st.none() | SLICES)
def test_the_mismatches_are_numpys(share, part):
    wrong = WHOLE + (WHOLE % 3 == 0)
    chosen = np.zeros((2, *WHOLE.shape), bool)
    chosen[0][share] = chosen[1][part or ...] = True
    compared = chosen.all(axis=0)
    options = {"ref_slice": share, "slice": part and text_of(part), "show": 400}
    if part and (not chosen[1].any() or (chosen[0].any() and not compared.any())):
        with pytest.raises(gpudiff.Error, match=r"selects nothing|no element in common"):
            gpudiff.compare(wrong[share].copy(), WHOLE, **options)
        return
    report = gpudiff.compare(wrong[share].copy(), WHOLE, **options)
    assert (report.count, tuple(report.shape)) == (compared.sum(), WHOLE.shape)
    assert indices(report) == list(map(tuple, np.argwhere(compared & (wrong != WHOLE))))


def test_a_flat_share_a_row_and_the_truth():
    assert gpudiff.compare(WHOLE[4:8].ravel(), WHOLE, ref_slice="4:8").match
    assert gpudiff.compare(WHOLE[:, 3], WHOLE, ref_slice=np.s_[..., 3]).match
    report = gpudiff.compare(WHOLE[4:8], WHOLE + 1, ref_slice="[4:8, :]", truth=WHOLE.astype("float64"))
    assert json.loads(report.to_json())["truth"]["closer"] == "actual"
    assert "(4, 17) of (23, 17)" in str(report)


def test_records():
    whole = np.zeros(10, [("mass", "f8"), ("id", "i4")])
    whole["id"] = range(10)
    share = whole[1::3].copy()
    share["mass"][2] = 1
    assert indices(gpudiff.compare(share, whole, ref_slice="1::3")) == [(7, 0)]


@pytest.mark.parametrize(
    ("expected", "ref_slice", "message"),
    [
        (WHOLE, "4:9", r"has the shape \(4, 17\), but --ref-slice 4:9 of expected \(23, 17\) has \(5, 17\)"),
        (WHOLE, "21:25", r"has \(2, 17\)"),
        (WHOLE, "7:3:-1", "--ref-slice: '7:3:-1' runs backwards"),
        (WHOLE, "4:8,:,:", "more axes"),
        (WHOLE, [4, 5, 6, 7], "basic index"),
        (0, "4:8", "a number, which has no parts"),
    ],
)
def test_what_does_not_fit_is_refused(expected, ref_slice, message):
    with pytest.raises(gpudiff.Error, match=message):
        gpudiff.compare(WHOLE[4:8], expected, ref_slice=ref_slice)


def test_only_the_share_is_read(tmp_path):
    """The whole is a file of 1 TiB, nearly all of it a hole."""
    whole = np.lib.format.open_memmap(tmp_path / "whole.npy", "w+", "float32", (1 << 28, 1 << 10))
    whole[1 << 27] = share = np.arange(1 << 10, dtype="float32")
    whole.flush()
    np.save(tmp_path / "share.npy", share)
    sides = [tmp_path / "share.npy", tmp_path / "whole.npy"]
    assert "MATCH" in tools.run(sys.executable, "-m", "gpudiff", "compare", *sides, "--ref-slice", 1 << 27)


@pytest.mark.gpu
@pytest.mark.parametrize("whole_on", ["cuda", "cpu"])
def test_a_share_on_the_gpu(whole_on):
    torch = pytest.importorskip("torch")
    whole = torch.arange(1000.0 * 300, device=whole_on).reshape(1000, 300)
    share = whole[1::4, 100:].to("cuda").contiguous()
    assert gpudiff.compare(share, whole, ref_slice="1::4,100:").match
    share[:, -8:] = 0
    report = gpudiff.compare(share, whole, ref_slice="1::4,100:")
    assert (report.processor, report.count, report.mismatches) == ("gpu", 250 * 200, 250 * 8)
    assert indices(report)[:2] == [(1, 292), (1, 293)] and "292..299" in str(report)
