"""Reads one operand."""

from __future__ import annotations

import os
import re
from typing import Callable

from ..dtypes import DTYPES
from ..errors import Error
from ..protocol.operands import (
    ArgumentOperand,
    CallOperand,
    ExpressionOperand,
    FileOperand,
    NumberOperand,
    Operand,
    RecordingOperand,
    ReferenceOperand,
    SnapshotOperand,
)
from .paths import absolute_path, has_reserved_suffix_or_key, is_file_name, split_key
from .words import SCALAR_CAST, inside_parentheses, split_at, split_commas, top_level, unquote

# Evaluates an extent or a stride.
Evaluator = Callable[[str], int]

MAX_NESTING = 16
NAME = re.compile(r"[^\W\d]\w*$")
_PREFIX = re.compile(r"(ref|snap|file|run|arg|before|good):(?!:)(.*)$", re.S)
# To a pointer to a type of one name, such as `bf16`, `const unsigned int` or `c10::Half`.
CAST = re.compile(r"\(\s*(?:const\s+)?([A-Za-z_][\w:]*(?: +(?!const\b)[a-z]+)*)(?:\s+const)?\s*\*\s*\)\s*")
# As in NumPy: x[0:4]. A colon after a question mark, in quotes or in `::` is C++.
_SLICED = re.compile(r"([^?]+)\[([-\w, ]*:(?:[-\w, ]+:)*[-\w, ]*)]$")
_DTYPE_OF_CLASS = {name: row.name for row in DTYPES.values() for name in row.cxx_types.split()}
_PARAMETER = re.compile(r"([0-9]{1,9}|[^\W\d]\w*)(?:\+([0-9]{1,12}|0x[0-9a-fA-F]{1,12}))?$")
_INTEGER = re.compile(r"([-+]?(?:0x[0-9a-f]+|[0-9]+))[ul]*$", re.I)
_REAL = re.compile(r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)f?$|([-+]?(?:inf|nan))$", re.I)


def integers(text: str, evaluate: Evaluator) -> tuple[int, ...]:
    """Reads `N`, `R,C` or `(R, C)`."""
    inside = inside_parentheses(text)
    parts = split_commas(text if inside is None else inside)
    if text.startswith("["):
        raise Error(f"'{text}' has square brackets. Write it as N or (ROWS, COLUMNS).")
    if not all(parts) or not text:
        raise Error(f"a number is missing in '{text}'. Write it as N or (ROWS, COLUMNS).")
    numbers = tuple(evaluate(part) for part in parts)
    if any(abs(number) >= 2**63 for number in numbers):
        raise Error(f"'{text}' is larger than any memory. Is it initialised yet?")
    return numbers


def evaluated_slice(text: str, evaluate: Evaluator) -> str:
    """With a number in place of each expression. One that has a colon needs parentheses."""

    def bound(part: str) -> str:
        return part if re.fullmatch(r"(-?[0-9]+|\.\.\.)?", part) else str(evaluate(part))

    items = split_commas(text[1:-1] if text.startswith("[") and top_level(text) == (0,) else text)
    if not items or not all(items):
        raise Error(f"an axis is missing in '{text}'. Write it as in NumPy: 0:4,992:")
    return ",".join(":".join(bound(part.strip()) for part in split_at(item, ":".__eq__)) for item in items)


def dtype_spelling(cast: re.Match[str]) -> str:
    """Of a match of CAST, as --dtype would take it."""
    return _DTYPE_OF_CLASS.get(cast[1], " ".join(cast[1].split()))


def parse_operand(word: str, evaluate: Evaluator, quoted: bool = True, depth: int = 0) -> Operand:
    """`quoted` is false where a shell has already removed the quotes around a path."""
    if depth > MAX_NESTING:
        raise Error(f"calls nest deeper than {MAX_NESTING}. Combine some of them in the reference.")
    cast = CAST.match(word) or SCALAR_CAST.match(word)
    if cast and word[cast.end() :]:
        operand = _without_cast(word[cast.end() :], evaluate, quoted, depth)
        label = cast[0] + operand.label
        if isinstance(operand, (ExpressionOperand, NumberOperand)):
            # Only the debugger can tell how far the cast reaches, and whether the program has such a type.
            return operand.convert(ExpressionOperand, label=label)
        return operand.replace(label=label, as_dtype=dtype_spelling(cast))
    return _without_cast(word, evaluate, quoted, depth)


def _without_cast(word: str, evaluate: Evaluator, quoted: bool, depth: int) -> Operand:
    plain = unquote(word) if quoted else word
    prefix = _PREFIX.match(plain)
    if prefix and prefix[1] == "file":
        whole_is_path = os.path.exists(absolute_path(prefix[2]))
    else:
        # A key may hold an @, so after one an extent needs its parentheses.
        has_extent = re.search(r"@\(.*\)$", plain, re.S)
        whole_is_path = not prefix and not has_extent and _is_file(word, evaluate, quoted)
    *head, last = [word] if whole_is_path else split_at(word, "@".__eq__)
    if not head:
        return _without_extent(word, evaluate, quoted, depth)
    text = "@".join(head)
    if not text.strip():
        raise Error(f"'{word}' has nothing before the @. Write POINTER@COUNT, with no spaces.")
    operand = _without_extent(text, evaluate, quoted, depth)
    extent, strides = _extent_and_strides(last.strip(), evaluate)
    return operand.replace(extent=extent, as_strides=strides)


def _extent_and_strides(text: str, evaluate: Evaluator) -> tuple[tuple[int, ...], tuple[int, ...] | None]:
    parts = [part.strip() for part in split_at(inside_parentheses(text) or text, ";".__eq__)]
    if len(parts) == 1:
        return integers(text, evaluate), None
    if len(parts) == 2 and all(parts):
        extent, strides = (integers(part, evaluate) for part in parts)
        if len(extent) == len(strides):
            return extent, strides
    raise Error(f"'{text}' needs one stride for each extent, as in (ROWS, COLUMNS; ROW_STRIDE, 1).")


def _without_extent(text: str, evaluate: Evaluator, quoted: bool, depth: int) -> Operand:
    text = text.strip()
    plain = unquote(text) if quoted else text
    prefix = _PREFIX.match(plain)
    if prefix and prefix[1] in ("arg", "before", "good"):
        return _argument(prefix[1], prefix[2])
    if prefix and not prefix[2]:
        raise Error(f"'{text}' needs a name or a path after the colon.")
    if prefix and prefix[1] == "ref":
        return _reference(text[4:] if text.startswith("ref:") else prefix[2], evaluate, depth)
    if prefix and prefix[1] == "snap":
        return SnapshotOperand(label=plain, name=prefix[2])
    if prefix and prefix[1] == "run":
        return RecordingOperand(label=plain, path=absolute_path(prefix[2]))
    if prefix or _is_file(text, evaluate, quoted):
        return _file(plain, prefix[2] if prefix else plain, by_magic=bool(prefix))
    number = _number(text)
    if number is not None:
        return NumberOperand(label=text, number=number)
    if text.endswith(","):
        raise Error(f"'{text}' ends in a comma. Only a space goes between operands.")
    sliced = _SLICED.match(text)
    if sliced:
        raise Error(f"'{text}' is not C. For a part, write: {sliced[1]} --slice {sliced[2].replace(' ', '')}")
    return ExpressionOperand(label=text)


def _argument(version: str, text: str) -> Operand:
    found = _PARAMETER.match(text)
    if not found:
        raise Error(f"'{version}:{text}' is none of {version}:N, {version}:NAME and {version}:N+BYTES.")
    offset = int(found[2], 16 if "x" in found[2] else 10) if found[2] else None
    return ArgumentOperand(label=f"{version}:{text}", version=version, parameter=found[1], offset=offset)


def _is_file(text: str, evaluate: Evaluator, quoted: bool) -> bool:
    """A word that means something in the program, such as the member `grid.nc`, keeps that meaning."""
    plain = unquote(text) if quoted else text
    if has_reserved_suffix_or_key(plain):
        return True
    exists = os.path.isfile(absolute_path(plain))
    if not quoted or plain != text:
        return is_file_name(plain) or (exists and _number(plain) is None)
    if not exists or not (is_file_name(plain) or "/" in plain):
        return False
    try:
        evaluate(f"sizeof({plain})")
    except Error:
        return True
    return False


def _file(label: str, path: str, by_magic: bool) -> Operand:
    key = None
    if not (by_magic and os.path.exists(absolute_path(path))):
        path, key = split_key(path)
    return FileOperand(label=label, path=absolute_path(path), key=key, by_magic=by_magic)


def _number(text: str) -> str | None:
    if re.fullmatch(r"[-+]?0[0-9]+[ul]*", text, re.I):
        return None  # Octal in C, so it is left to gdb.
    whole, real = _INTEGER.match(text), _REAL.match(text)
    if whole and len(text) < 100:
        return str(int(whole[1], 16 if "x" in whole[1].lower() else 10))
    if real:
        return (real[1] or real[2]).lstrip("+").lower()
    return {"true": "1", "false": "0"}.get(text)


def _reference(text: str, evaluate: Evaluator, depth: int) -> Operand:
    start = next((position for position in top_level(text) if text[position] == "("), len(text))
    name, inside = text[:start], inside_parentheses(text[start:])
    if not NAME.match(name) or (inside is None and start < len(text)):
        raise Error(f"'ref:{text}' is neither ref:NAME nor ref:FUNC(OPERAND, ...). For a part, use --slice.")
    if inside is None:
        return ReferenceOperand(label=f"ref:{name}", name=name)
    parts = split_commas(inside)
    if not all(parts):
        raise Error(f"an argument is missing in 'ref:{text}'.")
    arguments = tuple(parse_operand(part, evaluate, depth=depth + 1) for part in parts)
    words = tuple(_extent_words(part) if it.extent else () for part, it in zip(parts, arguments))
    label = f"ref:{name}({'...' if parts else ''})"
    return CallOperand(label=label, name=name, arguments=arguments, extent_words=words if any(words) else ())


def _extent_words(operand: str) -> tuple[str, ...]:
    text = split_at(operand, "@".__eq__)[-1].strip()
    extents = split_at(inside_parentheses(text) or text, ";".__eq__)[0]
    return tuple(word.strip() for word in split_commas(extents))
