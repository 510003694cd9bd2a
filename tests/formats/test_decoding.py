"""Text is read in any usual encoding, and never taken for raw numbers without a word."""

import numpy as np
import pytest

import gpudiff
from formats.support import contents
from gpudiff import formats

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
LOG = "0.125 0.25\n0.375 0.5\n"


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("title", ["", "Größe in µm €\n", "\x1b[2Jtitle\n", "# 50%\b\b\b\a\n"])
@pytest.mark.parametrize("rows", [2, 9000])
def test_encodings(tmp_path, encoding, title, rows):
    path = tmp_path / "a.csv"
    path.write_bytes((title + "1.5\xa0;\u20132\n" * rows).encode(encoding))
    with formats.open_array(str(path), dtype="float32") as stored:
        assert contents(stored).tolist() == [[1.5, -2]] * rows
        assert not title.startswith("G") or title.strip() in stored.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [LOG, "step 1: loss 0.25, 31 µs\n" * 4, "1.5,2.25"])
def test_a_log_is_not_read_as_floats(tmp_path, text, encoding):
    path = tmp_path / "a.log"
    path.write_bytes(text.encode(encoding))
    with pytest.raises(gpudiff.Error, match=r"it is text, not raw float32.*\.csv.*\.bin"):
        gpudiff.compare(f"file:{path}", f"file:{path}", dtype="f32")


@pytest.mark.parametrize(("name", "dtype"), [("a.log", "uint8"), ("a.bin", "float32"), ("a.csv", "float32")])
def test_characters_that_were_asked_for_come_with_a_warning(tmp_path, name, dtype):
    (tmp_path / name).write_text(LOG[:20])
    with formats.open_array(str(tmp_path / name), by_magic=True, dtype=dtype) as stored:
        assert contents(stored).tobytes() == LOG[:20].encode()
        assert len(stored.warnings) == 1 and "raw" in stored.warnings[0]


@pytest.mark.parametrize(
    "array",
    [
        np.array([49, 32, 50, 10], "i4"),
        np.array([49, 32, 50, 10], "i2"),
        np.full(64, 0x3F3F3F3F, "i4"),
        np.full(64, 0.01, "f4"),
        np.full(64, 0x3F20, "u2"),
        np.random.default_rng(0).normal(size=64).astype("f4"),
        np.zeros(0, "f4"),
    ],
)
def test_raw_numbers_are_not_taken_for_text(tmp_path, array):
    array.tofile(tmp_path / "a.dat")
    with formats.open_array(str(tmp_path / "a.dat"), by_magic=True, dtype=array.dtype.name) as stored:
        assert (contents(stored).tolist(), stored.warnings) == (array.tolist(), [])
