"""The ways in which people and programs spell one number."""

import re
from decimal import Decimal

_PADDING = " \t\xa0\u202f\u200b\ufeff\"'"
_FULL_WIDTH = {code + 0xFEE0: chr(code) for code in range(ord("!"), ord("~") + 1)}
_SYMBOLS = {0x2212: "-", 0x2013: "-", 0x221E: "inf", **_FULL_WIDTH}
_WORDS = {"true": "1", "false": "0"}
_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r'^="(.*)$', r"\1"),  # A spreadsheet's ="1.5"
        (r"^([-+]?)1\.#inf0*$", r"\1inf"),  # Microsoft's C library, with the next
        (r"^[-+]?(1\.#(ind|[qs]nan)0*|nan\(\w*\))$", "nan"),
        (r"(?<=[\d.])d(?=[-+]?\d+$)", "e"),  # Fortran's 1.0D+00
        (r"(?<=[\d.])f$", ""),  # C's 1.5f
        (r"i(?=\)?$)", "j"),  # MATLAB's 1+2i
        (r"\+-", "-"),  # numpy.savetxt's (1+-2j)
    )
)
_HEXADECIMAL = re.compile(r"[-+]?0x[\da-f]+(?P<float>\.?[\da-f]*p[-+]?\d{1,4})?")
_MISSING = re.compile(r"na|n/a|n\.a\.|null|none|nil|missing|-+|\?|#.*", re.IGNORECASE)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.' \xa0\u202f\u2019])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


def trim(cell: str) -> str:
    return cell.strip(_PADDING)


def normalize(cell: str) -> str | None:
    """The number in Python's syntax, or None for anything else. A comma counts as a decimal mark."""
    text = trim(cell).translate(_SYMBOLS).lower().replace(",", ".")
    if _is_python_number(text):
        return text
    if found := _HEXADECIMAL.fullmatch(text):
        try:
            return str(Decimal(float.fromhex(text)) if found["float"] else int(text, 16))
        except (OverflowError, ValueError):
            return None
    text = _WORDS.get(text, text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text if _is_python_number(text) else None


def _is_python_number(text: str) -> bool:
    # Python also takes 1_000, and a lone j, which in a file is the name of a column.
    if "_" in text or not text.isascii() or re.search(r"(?<![\d.fny])j", text):
        return False
    # Around a real number, parentheses are a spreadsheet's minus sign or half of C++'s (re,im).
    if "(" in text and "j" not in text:
        return False
    try:
        complex(text)
    except ValueError:
        return False
    return True


def is_missing(cell: str) -> bool:
    return not trim(cell) or _MISSING.fullmatch(trim(cell)) is not None


def is_value(cell: str) -> bool:
    """Whether the cell is meant as data, even if it is not a valid number."""
    text = trim(cell)
    if normalize(text) is not None or is_missing(text):
        return True
    return re.fullmatch(r"[\[({$\u20ac\xa3\u2212+-]*\.?\d\S*(\s\d\S*)*", text) is not None


def why_not_a_number(cell: str) -> str:
    if not trim(cell):
        return "is an empty cell; write nan for a missing value"
    if is_missing(cell):
        return "is not a number; write nan for a missing value"
    if GROUPED.fullmatch(trim(cell).translate(_SYMBOLS)):
        return "has thousands separators; save the numbers without them"
    if re.search(r"[()]", cell):
        return "has parentheses; write a negative number as -1.5 and a complex one as 1+2j"
    if re.search(r"[\[\]{}]", cell):
        return "has brackets; save the array with numpy.save or numpy.savetxt, not print"
    return "is not a number; correct it, remove a column of labels, or start a line of notes with #"
