"""Evaluates the user's expressions. Past this file an array is a Buffer, not a gdb.Value."""

from __future__ import annotations

import os
import re
from typing import Callable

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.syntax.reads import inner_reads

from . import values
from .buffer import Buffer


def is_type(name: str) -> bool:
    """Tells the cast `(Ptr) p` from the two operands `(a) b`."""
    if not re.fullmatch(r"[A-Za-z_][\w:]*", name):
        return False
    try:
        symbol = gdb.lookup_symbol(name)[0]
    except gdb.error:
        return False
    return symbol is not None and symbol.addr_class == gdb.SYMBOL_LOC_TYPEDEF


class Expressions:
    """`check_readable` refuses an address at which gdb would read zeros in place of device memory."""

    def __init__(self, check_readable: Callable[[int, str], None]) -> None:
        self._check_readable = check_readable

    def integer(self, text: str) -> int:
        if re.fullmatch("[1-9][0-9]*", text):
            return int(text)
        number = self.scalar(text, self._evaluate(text))
        if number is None or not float(number).is_integer():
            raise Error(f"'{text}' is not an integer, so it cannot be an extent or a stride.")
        return int(number)

    def scalar(self, text: str, value: gdb.Value) -> int | float | None:
        try:
            if _is_number(value):
                self._guard(text, value)
            return values.scalar(value)
        except gdb.error as error:
            raise Error(f"cannot read '{text}': {error}") from None

    def operand(
        self, text: str, *, has_extent: bool, reinterpret: bool, by_value: bool
    ) -> Buffer | int | float:
        """A scalar is a number if it has no address or `by_value` is set, and an array of one otherwise."""
        value = self._evaluate(text)
        try:
            if not has_extent and _is_number(value) and (by_value or value.address is None):
                number = self.scalar(text, value)
                if number is not None:
                    return number
            try:
                buffer = values.describe(value, text, has_extent=has_extent, reinterpret=reinterpret)
            except Error:
                if not _is_number(value):
                    self._guard(text, value)
                raise
            if value.address is not None and int(value.address) != buffer.address:
                self._guard(text, value)  # The pointer itself had to be read.
        except gdb.error as error:
            raise Error(f"cannot read '{text}': {error}") from None
        return buffer

    def _evaluate(self, text: str) -> gdb.Value:
        for part in () if text.isidentifier() else inner_reads(text):
            try:
                value = gdb.parse_and_eval(part)
                if _is_number(value) or value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR:
                    self._guard(part, value)
            except gdb.error:
                continue  # A type's name, say. If it matters, the whole fails too.
        return _evaluate(text)

    def _guard(self, text: str, value: gdb.Value) -> None:
        if value.address is not None and "@" not in str(value.type):
            self._check_readable(int(value.address), text)


def _is_number(value: gdb.Value) -> bool:
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        kind = kind.target().strip_typedefs()
    return kind.code in (
        gdb.TYPE_CODE_INT,
        gdb.TYPE_CODE_FLT,
        gdb.TYPE_CODE_BOOL,
        gdb.TYPE_CODE_ENUM,
        gdb.TYPE_CODE_CHAR,
    )


def _evaluate(text: str) -> gdb.Value:
    try:
        return gdb.parse_and_eval(text)
    except gdb.error as error:
        raise Error(f"cannot evaluate '{text}': {error} {_advice(text, str(error))}".rstrip()) from None


def _advice(text: str, fault: str) -> str:
    if text.endswith(".py"):
        return f"To compare with a script's array, start it with `gpu-reference {text}`, and name ref:ARRAY."
    if os.path.isfile(os.path.expanduser(text.strip("\"'"))):
        return f"If you mean the file, write file:{text}"
    if gdb.selected_thread() is None:
        return "The program is not running: start it with `run`, and stop at a breakpoint."
    if "No symbol" in fault:
        return "Check the spelling and the selected frame, and build with -g."
    return ""
