"""`pytest --gpudiff` on a suite that knows nothing of gpudiff."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

SUITE = """
import sys
import unittest

import numpy as np
import pytest
from numpy.testing import assert_allclose

good = np.ones((8, 16))
bad = good + 1e-4
bad[:, 15] = 0
calls = []

def compute():
    calls.append(1)
    return bad

def test_light(): assert "gpudiff" not in sys.modules
def test_tolerance(): assert_allclose(bad, good, rtol=1e-3)
def test_default(): assert_allclose(bad, good)
def test_number(): assert_allclose(bad, 1, atol=1e-3)
def test_decimal(): np.testing.assert_array_almost_equal(bad, good, 3)
def test_nested(): np.testing.assert_equal({"a": good, "b": [bad]}, {"a": good, "b": [good]})
def test_statement():
    assert np.allclose(
        bad[2:].astype("f4"), good[2:], 1e-3
    ), "wrong"
class TestCase(unittest.TestCase):
    def test_unittest(self): self.assertTrue(np.allclose(bad, good, atol=1e-3))
def test_call(): assert np.allclose(compute(), good)
def test_called_once(): assert calls == [1]
def test_other(): assert len(bad) == 3
def test_shapes(): assert_allclose(bad, good[:3])
def test_expected():
    with pytest.raises(AssertionError): assert_allclose(bad, good)
"""
FORMS = """
import queue
import unittest

import numpy as np
from numpy import allclose as same

good = np.ones((8, 16))
noisy = good + 1e-4
bad = noisy.copy()
bad[:, 15] = 0
outputs = {"y": bad}

def assert_verbose_allclose(ref, out, rtol=0, atol=1e-3):
    if (abs(out - ref) > atol + rtol * abs(ref)).any():
        raise AssertionError("they differ")

def test_bound(): assert np.abs(bad - good).max() < 1e-3
def test_baseline(): assert abs(bad - good).max().item() <= 2 * abs(noisy - good).max().item() + 1e-9
def test_strict(): assert float(np.max(np.abs(bad - good))) < 1
def test_isclose(): assert np.isclose(bad, good, atol=1e-3).all()
def test_operator(): assert np.all(bad == noisy)
def test_renamed(): assert same(outputs.get("y"), np.stack([*np.ones_like(bad)]), 1e-3) is True
def test_helper(): assert_verbose_allclose(good, bad)
class TestCase(unittest.TestCase):
    def test_less(self): self.assertLess(abs(bad - good).max(), 1e-3)

def test_other_mean(): assert abs(bad - good).mean() < 1e-3
def test_other_axis(): assert abs(bad - good)[0].max(axis=0) < 1e-3
def test_other_negated(): assert not (bad == bad).all()
def test_other_numbers(): assert abs(2 - 1) < 0.5

def assert_sum_close(a, b, rtol=0, atol=1e-3): assert (a + b).sum() == 0
def test_other_helper(): assert_sum_close(bad, good)

class Counting:
    reads = 0
    close = staticmethod(np.allclose)
    @property
    def line(self):
        Counting.reads += 1
        return "a"
counting = Counting()
def test_other_property(): assert counting.line.startswith("z")
def test_property_read_once(): assert Counting.reads == 1
def test_member(): assert counting.close(bad, good, 1e-3)

def test_broadcast(): assert abs(bad[0, :, None] - good[0]).max() < 1e-3
def test_key(): assert np.allclose(max([bad], key=id), good)

results = queue.Queue()
def test_queue():
    results.put(bad), results.put(good)
    assert np.allclose(results.get(), good)
def test_queue_kept(): assert results.qsize() == 1
"""
TORCH_SUITE = """
import torch

good = torch.ones(8, 16, device="cuda" if torch.cuda.is_available() else "cpu")
bad = good + 1e-4
bad[:, 15] = 0

def test_close(): torch.testing.assert_close((good, bad), (good, good), rtol=1e-3, atol=0)
def test_default(): torch.testing.assert_close(bad.bfloat16(), good.bfloat16())
def test_allclose(): assert torch.allclose(bad.cpu(), good.cpu(), atol=1e-3)
def test_equal(): assert torch.equal(bad, good)
def test_method(): assert bad.allclose(good, atol=1e-3)
def test_bound(): assert (bad - good).float().abs().max().item() <= 1e-3 * good.abs().max().item()
"""


def failures(folder, suite, *options):
    """What follows each failure, by the name of its test."""
    (folder / "test_it.py").write_text(suite)
    command = [sys.executable, "-m", "pytest", "-p", "pytest_gpudiff", "--junitxml=it.xml", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    return {
        case.get("name").removeprefix("test_"): failure.text.partition("- gpudiff -")[2]
        for case in ElementTree.parse(folder / "it.xml").iter("testcase")
        for failure in case.iter("failure")
    }


def test_the_report_follows_numpys_failures(tmp_path):
    found = failures(tmp_path, SUITE, "--gpudiff")
    for name in ("tolerance", "number", "decimal", "unittest"):
        assert "MISMATCH  8 of 128 differ" in found.pop(name)
    assert "128 of 128 differ" in found.pop("default")
    assert "Item ['b'][0]:\nMISMATCH" in found.pop("nested")
    assert "6 of 96 differ" in found.pop("statement")
    assert "`compute()` would have to run again" in found.pop("call")
    assert "no report: the sizes differ" in found.pop("shapes")
    assert found == {"other": ""}


def test_the_forms_that_kernels_are_tested_with(tmp_path):
    found = failures(tmp_path, FORMS, "--gpudiff")
    assert "`results.get()` would have to run again" in found.pop("queue")
    assert "would have to run again" in found.pop("key")
    assert "the shapes (16, 1) and (16,) were broadcast to (16, 16)" in found.pop("broadcast")
    assert [found.pop(name) for name in list(found) if name.startswith("other_")] == [""] * 6
    assert "with `out` as actual and `ref` as expected" in found["helper"] and "are 0" in found["helper"]
    assert ["MISMATCH  8 of 128 differ" in text for text in found.values()] == [True] * 9, found


def test_without_the_flag_nothing_is_added_or_imported(tmp_path):
    found = failures(tmp_path, SUITE + 'def test_last(): assert "gpudiff" not in sys.modules\n')
    assert (len(found), set(found.values())) == (10, {""})


def test_the_report_follows_pytorchs_failures(tmp_path):
    pytest.importorskip("torch")
    found = failures(tmp_path, TORCH_SUITE, "--gpudiff")
    assert "128 of 128 differ" in found.pop("equal")
    assert "Item [1]" in found["close"]
    assert ["MISMATCH  8 of 128 differ" in text for text in found.values()] == [True] * 5
