"""Text as people save it gives the same numbers, or a message that names the cause."""

import numpy as np
import pytest

import gpudiff
from formats.support import assert_same, contents
from gpudiff import formats
from gpudiff.errors import Error

CLEAN = "1.5,-2.25,3\n4,0.5,6e3\n"
NUMBERS = [[1.5, -2.25, 3], [4, 0.5, 6000]]


@pytest.fixture
def read(tmp_path):
    def read(text, dtype="float32"):
        path = tmp_path / "a.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        with formats.open_array(str(path), dtype=dtype) as stored:
            return contents(stored), stored

    return read


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", mark) for mark in (",", ";", "\t", " ", "   ", ", ", " , ", ",\t", "|", " \t")),
        *(CLEAN.replace(",", mark).replace(".", ",") for mark in ";\t "),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", " \n")),
        *(CLEAN.encode(code) for code in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        CLEAN.rstrip(),
        CLEAN + ",,\n\x1a",
        CLEAN.replace("-", "\u2212").replace("4", "\uff14"),
        "# 1,2,3\n" + CLEAN + "# done\n",
        "```csv\n" + CLEAN + "```\n",
        "sep=;\n1,5;-2,25;3\n4;0,5;6e3\n",
        '"1,5","-2,25","3"\n"4","0,5","6e3"\n',
        ",,,\n,1.5,-2.25,3\n,4,0.5,6e3\n",
        "1.5f,-0x1.2p+1,0x3\n+4.,.5,6.0D+03\n",
    ],
)
def test_same_numbers_without_a_warning(read, text):
    array, stored = read(text)
    assert (array.tolist(), stored.warnings) == (NUMBERS, [])


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("i,j,f\n" + CLEAN, "skipped line 1 as a header: 'i,j,f'"),
        ("Results; run 3 of May\n\nx 1,x 2,x 3\n" + CLEAN, "lines 1 to 3"),
        ("2026-05-01 output of the kernel\n" + CLEAN, "line 1"),
        (("Größe\n" + CLEAN).encode("cp1252"), "Größe"),
        ("\x1b[2Jtitle\n" + CLEAN, r"\x1b[2Jtitle"),
        (",a,b,c\n0,1.5,-2.25,3\n1,4,0.5,6e3\n", "row labels"),
        (",0,1,2\n0,1.5,-2.25,3\n1,4,0.5,6e3\n", "row labels"),
        ("a,b,c,d\n" + CLEAN.replace("\n", ",\n"), "more columns"),
        (CLEAN.replace("\n", "\n,,\n"), "first on line 2"),
    ],
)
def test_what_is_skipped_is_reported(read, text, warning):
    array, stored = read(text)
    assert array.tolist() == NUMBERS
    assert warning in "\n".join(stored.warnings)


@pytest.mark.parametrize(
    ("text", "numbers", "warning"),
    [
        ("1,5\n2,25\n", [[1, 5], [2, 25]], "two columns"),
        ("1,5\n2,0625\n3\n", [1.5, 2.0625, 3], "decimal comma"),
        ("1,125;2,250\n", [1.125, 2.25], "thousands"),
        ("1.125\n250\n", [1.125, 250], "thousands"),
        ("0,1\n2.5,3.5\n", [[0, 1], [2.5, 3.5]], "numbers the columns"),
        ('""\n1.5\n', [1.5], "empty cells"),
    ],
)
def test_a_choice_between_readings_is_reported(read, text, numbers, warning):
    array, stored = read(text)
    assert array.tolist() == numbers
    assert warning in stored.warnings[0]


@pytest.mark.parametrize(
    ("text", "dtype", "message"),
    [
        ("", None, "no numbers"),
        ("a,b\n", None, "no row of numbers up to line 1"),
        (bytes(range(256)), None, "binary data"),
        ("1,2,3\n4,5\n", None, "line 2 has 2 values, but line 1 has 3"),
        ("1,5\n2\n", None, "sep=;"),
        ("1,,3\n4,5,6\n", None, "line 1: '' is an empty cell"),
        (",2,3\n4,5,6\n", None, "line 1 starts with an empty cell"),
        ("1,2.O,3\n4,5,6\n", None, "line 1: '2.O'"),
        ("l,2,3\n4,5,6\n", None, "line 1: 'l'"),
        ("l,2\n4,5\n", None, "line 1: 'l'"),
        ("1\n#N/A\n3\n", None, "line 2: '#N/A'"),
        ("1,2,3\nTotal\n", None, "line 2: 'Total'"),
        ("1\n1_000\n", None, "line 2: '1_000'"),
        ("1\n\x1b[0m\n", None, r"'\\x1b\[0m'"),
        ("1.5,(2.25)\n", None, "parentheses"),
        ("[[1. 2.]\n [3. 4.]]\n", None, "brackets"),
        ('"1,234.5",2\n', None, "thousands separators"),
        ("1\xa0234\n5\xa0678\n", None, "thousands separators"),
        ("1 234\t5 678\n", None, "thousands separators"),
        ("1,234\t2,345\n", None, "decimal mark or a thousands separator"),
        ("2.000;5\n", "int32", "decimal mark or a thousands separator"),
        ("1,5;2.5\n", None, "one decimal mark"),
        ("1\n\n300\n", "uint8", "line 3: '300' does not fit uint8"),
        ("1\n1.5\n", "int32", "line 2: '1.5' does not fit int32"),
        ("9007199254740992.5\n", "int64", "does not fit int64"),
        ("nan\n", "int32", "does not fit int32"),
        ("2\n", "bool", "does not fit bool"),
        ("18446744073709551615\n", None, "does not fit int64"),
        ("1\n1e39\n", "float32", "line 2: '1e39' does not fit float32"),
        ("1e999\n", "float64", "does not fit float64"),
        ("1e99999999999999999999\n", "int8", "beyond every dtype"),
        ("inf\n", "float8_e4m3fn", "does not fit float8_e4m3fn"),
        ("1+2j\n", "float32", "is complex"),
        ("# gpudiff shape=[2x1x2]\n1,2\n", None, "promises the shape"),
    ],
)
def test_refusals(read, text, dtype, message):
    with pytest.raises(Error, match=message):
        read(text, dtype)


@pytest.mark.parametrize(
    ("text", "dtype", "expected"),
    [
        ("1 2 3\n", None, np.array([1, 2, 3])),
        ("1\n2.5\n", None, np.array([1, 2.5])),
        ("7", None, np.array([7])),
        ("1,2\n3,4\n", "int8", np.array([[1, 2], [3, 4]], np.int8)),
        ("9007199254740993\n9007199254740995.0\n1e3\n", "int64", np.array([2**53 + 1, 2**53 + 3, 1000])),
        ("18446744073709551615\n", "uint64", np.array([2**64 - 1], np.uint64)),
        ("True,FALSE,1\n", "bool", np.array([True, False, True])),
        ("(1+2j) 3-4e+1i 5 (1+-2j)\n", None, np.array([1 + 2j, 3 - 40j, 5, 1 - 2j])),
        ("NaN -nan(ind) -Infinity 1.#INF\n", None, np.array([np.nan, np.nan, -np.inf, np.inf])),
        ("7.038531e-26\n", "float32", np.array([0x15AE43FD], np.uint32).view(np.float32)),
    ],
)
def test_dtypes(read, text, dtype, expected):
    assert_same(read(text, dtype)[0], expected)


@pytest.mark.parametrize("separator", [",", " ", "\n"])
def test_more_than_one_batch(read, separator):
    text = separator.join(map(str, range(120_000)))
    assert_same(read(text + separator + "0.5", None)[0], np.append(np.arange(120_000), 0.5))
    with pytest.raises(Error, match=f"line {120_001 if separator.endswith(chr(10)) else 1}: 'x'"):
        read(text + separator + "x")


def test_a_cell_without_end(read):
    with pytest.raises(Error, match="longer than 4,096"):
        read("1" * 600_000)


@pytest.mark.parametrize(
    ("form", "dtype", "tolerance", "digits", "warning"),
    [
        ("%.3f", "float32", (1.3e-6, 1e-5), 5, "only 3 decimals"),
        ("%.3f", "float32", (0, 1e-3), 5, None),
        ("%.3f", "float32", (1e-3, 0), 5, "--atol 0.0005"),
        ("%g", "float32", (1.3e-6, 1e-5), 6, "only 6 significant digits"),
        ("%g", "float32", (1e-5, 0), 6, None),
        ("%.2e", "float16", (1e-3, 1e-5), 3, "%.5g"),
        ("%g", "bfloat16", (0, 0), None, None),
        ("%.9g", "float32", (0, 0), None, None),
        ("%.9g", "float64", (0, 0), 9, "%.17g"),
        ("%r", "float64", (0, 0), None, None),
        ("%d", "float32", (0, 0), None, None),
    ],
)
def test_printed_precision(read, tmp_path, form, dtype, tolerance, digits, warning):
    values = np.random.default_rng(1).normal(0, 20, 300).tolist()
    array, stored = read("\n".join(form % value for value in values), dtype)
    assert (stored.precision and stored.precision.digits) == digits
    rtol, atol = tolerance
    found = gpudiff.compare(-array, tmp_path / "a.csv", rtol=rtol, atol=atol).warnings
    assert warning in found[0] if warning else found == []


def test_printed_precision_is_held_against_the_rule_in_force(read, tmp_path):
    array = read("1.001 1.002 1.004")[0]
    rules = ({"ulp": 4000}, {"ulp": 4200}, {"rtol": 0, "atol": 0.00049}, {"rtol": 0, "atol": 0.0005})
    reports = [gpudiff.compare(-array, tmp_path / "a.csv", **rule) for rule in rules]
    assert [len(report.warnings) for report in reports] == [1, 0, 1, 0]


def test_short_exact_numbers_are_not_called_rounded(read):
    assert read("0.5 0.25 3\n")[1].precision is None
