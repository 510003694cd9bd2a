"""Casts to a dtype that the program has no type for, and casts of what C cannot cast, such as a container."""

from __future__ import annotations

import re
from typing import Callable

import gdb

from gpudiff_common.dtypes import DTYPES
from gpudiff_common.errors import Error
from gpudiff_common.protocol.operands import Operand
from gpudiff_common.syntax.operands import CAST, dtype_spelling

from . import bridge, scopes, values
from .buffer import Buffer

# Gives what an expression stands for. It takes the text, and whether the elements get another dtype.
Evaluate = Callable[[str, bool], "Buffer | int | float"]

# By size: a type that gdb has without debug information, over which a pointer takes the same steps.
_STAND_INS = {
    1: "unsigned char",
    2: "unsigned short",
    4: "unsigned int",
    8: "unsigned long",
    16: "long double",
}
# What may precede the cast that gives an expression its element type, as in `&((bf16*) p)[4]`.
_BEFORE_CAST = re.compile(r"[\s(*&]*?(?=\(\s*\w)")
# A variable with its members and subscripts. Evaluating one has no effect.
_VARIABLE = re.compile(r"[(*\s]*[A-Za-z_$:](?:[\w$:.)\s]|->|\[[\w\s]*])*")


def evaluate(operand: Operand, plainly: Evaluate) -> tuple[Buffer | int | float, str | None]:
    """What an expression stands for, and the dtype in which to read it if that is not its own."""
    text = operand.label
    before = _BEFORE_CAST.match(text)
    cast = before and CAST.match(text, before.end())
    dtype = cast and bridge.dtype_name(dtype_spelling(cast))
    if not cast or not dtype:
        return plainly(text, bool(operand.as_dtype)), operand.as_dtype

    own = _program_element(cast[1])
    is_known = own is not None and _is_meant(own, dtype)
    rest = text[cast.end() :]
    kind = _kind_of_variable(rest) if cast.start() == 0 else None
    # gdb would take the first bytes of a container for the pointer.
    is_container = kind == gdb.TYPE_CODE_STRUCT and not (is_known and own and own.dtype != dtype)
    if is_container or (kind in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ARRAY) and not is_known):
        return plainly(rest, True), operand.as_dtype or dtype
    if is_known:
        return plainly(text, bool(operand.as_dtype)), operand.as_dtype

    stand_in = f"{text[: cast.start()]}({_STAND_INS[DTYPES[dtype].size]} *) {rest}"
    try:
        found = plainly(stand_in, True)
    except Error as error:
        raise Error(str(error).replace(stand_in, text)) from None
    if not isinstance(found, Buffer):
        raise Error(
            f"the debugger cannot take {text} as a number. For one element, write ({cast[1]}*) POINTER@1."
        )
    return found, operand.as_dtype or dtype


def to_program_type(operand: Operand, buffer: Buffer | None) -> tuple[Buffer | None, str | None]:
    """For an operand that is no expression, as in `(real*) ref:u`. Gives its buffer, and the dtype to read.

    `buffer` is there if it lies in the program, and is then the only kind that can hold structs or vectors.
    """
    cast = CAST.match(operand.label)
    own = _program_element(cast[1]) if cast and dtype_spelling(cast) == operand.as_dtype else None
    if not cast or not own or not _is_meant(own, bridge.dtype_name(dtype_spelling(cast))):
        return buffer, operand.as_dtype
    if own.dtype and not own.lanes:
        return buffer, own.dtype
    if not buffer or buffer.shape is not None:
        raise Error(
            f"{cast[1]} is not a single number. Cast to the type of one, and give the shape after an @."
        )
    return own._replace(address=buffer.address, space=buffer.space), None


def _program_element(name: str) -> Buffer | None:
    """None if gdb does not know the type."""
    try:
        return values.describe(scopes.evaluate(f"({name} *) 4096"), name, has_extent=False, reinterpret=True)
    except (gdb.error, Error):
        return None


def _is_meant(own: Buffer, dtype: str | None) -> bool:
    """Whether a name means the program's type. Not if that only holds the bits, like a uint16_t `bf16`."""
    held = own.dtype or (own.fields[0].dtype if len(own.fields) == 1 else None)
    if dtype is None or held is None:
        return dtype is None or bool(own.fields)
    return "int" not in held or "int" in dtype or bool(own.lanes) or DTYPES[held].size != DTYPES[dtype].size


def _kind_of_variable(text: str) -> int | None:
    if not _VARIABLE.fullmatch(text):
        return None
    try:
        kind = scopes.evaluate(text).type.strip_typedefs()
    except gdb.error:
        return None  # Without debug information, gdb takes a variable's type from the cast.
    is_reference = kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
    return (kind.target().strip_typedefs() if is_reference else kind).code
