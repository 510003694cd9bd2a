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
TORCH_SUITE = """
import torch

good = torch.ones(8, 16, device="cuda" if torch.cuda.is_available() else "cpu")
bad = good + 1e-4
bad[:, 15] = 0

def test_close(): torch.testing.assert_close((good, bad), (good, good), rtol=1e-3, atol=0)
def test_default(): torch.testing.assert_close(bad.bfloat16(), good.bfloat16())
def test_allclose(): assert torch.allclose(bad.cpu(), good.cpu(), atol=1e-3)
def test_equal(): assert torch.equal(bad, good)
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


def test_without_the_flag_nothing_is_added_or_imported(tmp_path):
    found = failures(tmp_path, SUITE + 'def test_last(): assert "gpudiff" not in sys.modules\n')
    assert (len(found), set(found.values())) == (10, {""})


def test_the_report_follows_pytorchs_failures(tmp_path):
    pytest.importorskip("torch")
    found = failures(tmp_path, TORCH_SUITE, "--gpudiff")
    assert "128 of 128 differ" in found.pop("equal")
    assert "Item [1]" in found["close"]
    assert ["MISMATCH  8 of 128 differ" in text for text in found.values()] == [True] * 3
