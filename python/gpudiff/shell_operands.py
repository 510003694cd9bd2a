"""Operands outside the debugger: the plugin's syntax, without expressions."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from gpudiff.errors import Error
from gpudiff.sources import Spec
from gpudiff_gdb.errors import Error as SyntaxFault
from gpudiff_gdb.syntax.operands import absolute_path, parse_operand, walk


@contextmanager
def syntax_errors() -> Iterator[None]:
    try:
        yield
    except SyntaxFault as fault:
        raise Error(str(fault)) from None


def literal(text: str) -> int:
    try:
        return int(text, 0)
    except ValueError:
        raise Error(f"'{text}' is not an integer.") from None


def shell_operand(word: str) -> Spec:
    with syntax_errors():
        operand = parse_operand(word, literal, quoted=False)
    for part in walk(operand):
        if part["kind"] in ("expression", "snapshot"):
            raise Error(
                f"'{part['label']}' is not a file of a known suffix, a reference or a number. "
                "For any other file, write file:PATH."
            )
    return operand


def recording_folder(word: str) -> str | None:
    """Where the word is `run:DIR`, or a folder."""
    path = absolute_path(word.removeprefix("run:"))
    return os.path.normpath(path) if word.startswith("run:") or (word and os.path.isdir(path)) else None
