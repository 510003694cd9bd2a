"""Evaluates the user's expressions. Past this file an array is a Buffer, not a gdb.Value."""

from __future__ import annotations

import contextlib
import re
from typing import Callable, Iterator

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.syntax.reads import inner_reads, subscripted

from . import values
from .advice import advice
from .buffer import Buffer
from .scopes import Undo, capture, current_language, standard_settings


def is_type(name: str) -> bool:
    """Tells the cast `(Ptr) p` from the two operands `(a) b`."""
    if not re.fullmatch(r"[A-Za-z_][\w:]*", name):
        return False
    try:
        with standard_settings("auto"):
            symbol = gdb.lookup_symbol(name)[0]
    except gdb.error:
        return False
    return symbol is not None and symbol.addr_class == gdb.SYMBOL_LOC_TYPEDEF


def is_member(text: str) -> bool:
    """Whether the program has such a thing. Asking for its type calls and reads nothing."""
    try:
        with standard_settings("auto"):
            capture(f"whatis {text}")
    except gdb.error:
        return False
    return True


class Expressions:
    """`check_readable` refuses an address at which gdb would read zeros in place of device memory."""

    def __init__(self, check_readable: Callable[[int, str], None]) -> None:
        self._check_readable = check_readable

    def integer(self, text: str) -> int:
        if re.fullmatch("[1-9][0-9]*", text):
            return int(text)
        with self._evaluated(text) as value:
            number = self._scalar(text, value)
        if number is None or not float(number).is_integer():
            raise Error(f"'{text}' is not an integer, so it cannot be an extent or a stride.")
        return int(number)

    def operand(
        self, text: str, *, has_extent: bool, reinterpret: bool, by_value: bool
    ) -> Buffer | int | float:
        """A scalar is a number if it has no address or `by_value` is set, and an array of one otherwise."""
        with self._evaluated(text) as value:
            if not has_extent and _is_number(value) and (by_value or value.address is None):
                number = self._scalar(text, value)
                if number is not None:
                    return number
            try:
                buffer = values.describe(
                    value, text, has_extent=has_extent, reinterpret=reinterpret, is_argument=by_value
                )
            except Error:
                if not _is_number(value):
                    self._guard(text, value)
                raise
            if value.address is not None and int(value.address) != buffer.address:
                self._guard(text, value)  # The pointer itself had to be read.
        return buffer

    def _scalar(self, text: str, value: gdb.Value) -> int | float | None:
        if _is_number(value):
            self._guard(text, value)
        try:
            return values.scalar(value)
        except Error as error:
            raise Error(f"{text}: {error}") from None

    @contextlib.contextmanager
    def _evaluated(self, text: str) -> Iterator[gdb.Value]:
        """Text is read in the frame's language. One that the user has set counts only if that fails.

        The value must be looked at in the language that gave it: gdb places Fortran arrays by that.
        """
        chosen = str(gdb.parameter("language"))
        with standard_settings("auto"), Undo() as undo:
            try:
                value = self._evaluate(text)
            except gdb.error as error:
                fault = Error(f"cannot evaluate '{text}': {error} {advice(text, str(error))}".rstrip())
                if chosen == gdb.parameter("language"):
                    raise fault from None
                undo.set("language", chosen)
                try:
                    value = self._evaluate(text)
                except gdb.error:
                    raise fault from None
            try:
                yield value
            except gdb.error as error:
                raise Error(f"cannot read '{text}': {error}") from None

    def _evaluate(self, text: str) -> gdb.Value:
        with contextlib.suppress(gdb.error):
            gdb.selected_frame()  # At a watch's hit, only this brings the language up to date.
        if "(" in text and current_language() == "fortran":
            _refuse_reversed_subscripts(text)
        for part in () if text.isidentifier() else inner_reads(text):
            try:
                value = gdb.parse_and_eval(part)
                if _is_number(value) or value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR:
                    self._guard(part, value)
            except gdb.error:
                continue  # A type's name, say. If it matters, the whole fails too.
        return gdb.parse_and_eval(text)

    def _guard(self, text: str, value: gdb.Value) -> None:
        if value.address is not None and "@" not in str(value.type):
            self._check_readable(int(value.address), text)


def _refuse_reversed_subscripts(text: str) -> None:
    for part in subscripted(text):
        with contextlib.suppress(gdb.error):
            if values.is_reversed(gdb.parse_and_eval(part)):
                raise Error(
                    f"{part} has a negative stride, and gdb finds the wrong elements when it subscripts "
                    f"such an array. Name the whole of {part}, and choose a part with --slice."
                )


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
