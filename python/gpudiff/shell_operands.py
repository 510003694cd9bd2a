"""Operands outside the debugger: the plugin's syntax, without expressions."""

import os

from gpudiff_common.errors import Error
from gpudiff_common.protocol.operands import ExpressionOperand, Operand, SnapshotOperand, walk
from gpudiff_common.syntax.operands import parse_operand
from gpudiff_common.syntax.paths import absolute_path


def literal(text: str) -> int:
    try:
        return int(text, 0)
    except ValueError:
        raise Error(f"'{text}' is not an integer.") from None


def shell_operand(word: str) -> Operand:
    operand = parse_operand(word, literal, quoted=False)
    for part in walk([operand]):
        if isinstance(part, ExpressionOperand | SnapshotOperand):
            raise Error(
                f"'{part.label}' is not a file of a known suffix, a reference or a number. "
                "For any other file, write file:PATH."
            )
    return operand


def recording_folder(word: str) -> str | None:
    """Where the word is `run:DIR`, or a folder."""
    path = absolute_path(word.removeprefix("run:"))
    return os.path.normpath(path) if word.startswith("run:") or (word and os.path.isdir(path)) else None
