"""`arg:` and `before:`, for one command."""

from __future__ import annotations

import functools
import re

import gdb

from gpudiff_common.dtypes import DTYPES
from gpudiff_common.errors import Error
from gpudiff_common.protocol.operands import ArgumentOperand
from gpudiff_common.syntax.options import nearest

from .. import bridge, values
from ..buffer import Buffer
from . import current, display
from .arguments import Argument, arguments_of, element_named, is_allocated, number_in

_IN_EXPRESSION = re.compile(r"(?<![\w:$])(?:arg|before):(\w+)(?:\+(0x[0-9a-fA-F]+|[0-9]+)\b)?")


class LaunchOperands:
    def __init__(self) -> None:
        # The offsets and sizes, among the launch's bytes, of what was read other than pointers.
        self.values_read: set[tuple[int, int]] = set()

    @functools.cached_property
    def current(self) -> current.Current:
        return current.at_this_stop()

    @functools.cached_property
    def _arguments(self) -> list[Argument]:
        arguments = arguments_of(self.current.launch)
        if arguments is None:
            raise Error("the driver does not say where this kernel's parameters are.")
        return arguments

    def argument(self, parameter: str) -> Argument:
        """By its number or its name."""
        wanted = (parameter.lstrip("0") or "0") if parameter.isdigit() else parameter
        for argument in self._arguments:
            if wanted in (str(argument.position), argument.name):
                return argument
        kernel, count = self.current.launch.kernel.name, len(self._arguments)
        names = [argument.name for argument in self._arguments if argument.name]
        if parameter.isdigit() or not count:
            fault = (
                f"{kernel} has {count} parameter{'' if count == 1 else 's'}, so there is no arg:{parameter}."
            )
        elif names:
            fault = f"{kernel} has no parameter '{parameter}'.{nearest(parameter, names)}"
        else:
            fault = f"the names of {kernel}'s parameters are not in the debug information. Use their numbers."
        raise Error("\n".join([fault, *map(display.argument_row, self._arguments)]))

    def substitute(self, expression: str) -> str:
        """Puts the values of scalar arguments into an extent."""

        def value(found: re.Match[str]) -> str:
            argument = self.argument(found[1])
            if argument.is_pointer:
                raise Error(f"arg:{found[1]} is a pointer, so it cannot be an extent or a stride.")
            if found[2] and self._is_struct(argument):
                # The low half of a wider integer is its value too, at any size that an axis has.
                return f"({number_in(self._read(argument, _offset(found[2]), 4, found[0]), 'int32')})"
            return f"({self._number(argument, f'arg:{found[1]}', None)})" + (
                f"+{found[2]}" if found[2] else ""
            )

        return _IN_EXPRESSION.sub(value, expression)

    def resolve(self, operand: ArgumentOperand, is_argument: bool) -> Buffer | int | float:
        """`is_argument` is set for the arguments of a reference's function."""
        found = self.as_launched(operand)
        if not isinstance(found, Buffer):
            return found
        if is_argument and not (found.dtype or found.fields or operand.as_dtype):
            raise Error(untyped(operand.label))
        if operand.version == "before" and self.current.has_started:
            return found._replace(address=self._saved(operand.label, found.address))
        return found

    def pointer_offset(self, operand: ArgumentOperand) -> int | None:
        """Where the launch's bytes hold the operand's pointer. None for a container, or a number."""
        argument = self.argument(operand.parameter)
        if argument.is_pointer:
            return argument.offset
        return (
            None
            if operand.offset is None or not self._is_struct(argument)
            else argument.offset + operand.offset
        )

    def as_launched(self, operand: ArgumentOperand) -> Buffer | int | float:
        argument, label = self.argument(operand.parameter), operand.label
        if argument.is_pointer:
            buffer = self._behind(argument, label, bool(operand.as_dtype))
            return buffer._replace(address=buffer.address + (operand.offset or 0))
        if not self._is_struct(argument):
            if operand.extent is not None or operand.offset is not None:
                # Such as an address that is passed as an integer.
                if len(argument.data) == 8 and argument.word() >> 32:
                    self._read(argument, 0, 8, label)
                    return Buffer(argument.word() + (operand.offset or 0))
                raise Error(f"{label} is not a pointer.\n{display.argument_row(argument)}")
            return self._number(argument, label, _cast_of(operand))
        if operand.offset is not None:
            return self._inside(argument, operand, operand.offset)
        self._read(argument, 0, len(argument.data), label)
        container = _described(argument.data, argument.debug_type, label, bool(operand.as_dtype))
        if container is None:
            pointers = [f"{label}+{offset}" for offset, _ in argument.pointers_inside()]
            advice = (
                f"Name a pointer inside it: {', '.join(pointers)}"
                if pointers
                else "It holds no known pointer"
            )
            raise Error(f"{label} is a struct of {len(argument.data):,} bytes. {advice}.")
        return container

    @staticmethod
    def _is_struct(argument: Argument) -> bool:
        return not argument.is_pointer and not argument.is_scalar

    def _read(self, argument: Argument, offset: int, size: int, label: str) -> bytes:
        if offset + size > len(argument.data):
            raise Error(f"{label} is past the end of that parameter, which has {len(argument.data):,} bytes.")
        self.values_read.add((argument.offset + offset, size))
        return argument.data[offset : offset + size]

    def _number(self, argument: Argument, label: str, cast: str | None) -> int | float:
        if self._is_struct(argument):
            raise Error(
                f"{label} is a struct of {len(argument.data):,} bytes. Name a member as {label}+BYTES."
            )
        data = self._read(argument, 0, len(argument.data), label)
        number = argument.number()
        if number is None and cast and DTYPES[cast].size == len(data):
            number = number_in(data, cast)
        if number is None:
            number = display.plain_integer(argument)
        if number is None:
            raise Error(
                f"{label} has no known type, and its bits ({argument.word():#x}) may be an integer's or a "
                f"float's. Cast it, as in (float{8 * len(data)}) {label}"
            )
        return number

    @staticmethod
    def _behind(argument: Argument, label: str, is_cast: bool) -> Buffer:
        if not argument.word():
            raise Error(f"{label} is a null pointer in this launch.")
        target = argument.bare_type or ""
        described = _described(argument.data, argument.debug_type, label, is_cast)
        dtype, lanes = (element_named(target[:-1]) if target.endswith("*") else None) or (None, ())
        return described or Buffer(argument.word(), dtype, lanes=lanes)

    def _inside(self, argument: Argument, operand: ArgumentOperand, offset: int) -> Buffer | int | float:
        label, data = operand.label, argument.data[offset : offset + 8]
        address = int.from_bytes(data, "little")
        if len(data) == 8 and (is_allocated(address) or (operand.extent is not None and address >> 32)):
            member = _member_at(argument.debug_type, offset)
            return _described(data, member, label, bool(operand.as_dtype)) or Buffer(address)
        cast = _cast_of(operand)
        if cast and operand.extent is None:
            number = number_in(self._read(argument, offset, DTYPES[cast].size, label), cast)
            if number is not None:
                self.values_read.add((argument.offset + offset, len(data)))
                return number
        raise Error(f"{label} is not a pointer to a CUDA allocation.\n{display.argument_row(argument)}")

    def _saved(self, label: str, address: int) -> int:
        if self.current.inputs is None:
            raise Error(
                f"{label} was not kept. It is kept at the stops of gpu-break, and for a gpu-watch --after "
                "that names it."
            )
        for start, size, copy in self.current.inputs:
            if start <= address < start + size:
                if not copy:
                    raise Error(
                        f"the GPU had no room to keep {label} ({size:,} bytes). Stop with gpu-break "
                        "--before, and take a gpu-snapshot of the part that you need."
                    )
                return copy + address - start
        raise Error(f"{label} was not kept, since {address:#x} is in no allocation that the program made.")


def untyped(label: str) -> str:
    return f"{label} has no known element type. Cast it, as in (float *) {label} or (bf16 *) {label}"


def _cast_of(operand: ArgumentOperand) -> str | None:
    return bridge.dtype_name(operand.as_dtype) if operand.as_dtype else None


def _offset(text: str) -> int:
    return int(text, 16 if text.startswith("0x") else 10)


def _described(data: bytes, type_: gdb.Type | None, label: str, is_cast: bool) -> Buffer | None:
    """None where the debug information does not make an array of it."""
    if type_ is None or type_.sizeof != len(data):
        return None
    try:
        buffer = values.describe(gdb.Value(data, type_), label, has_extent=True, reinterpret=is_cast)
    except Error:
        return None
    # A parameter's own address space says nothing of what it points to.
    return buffer._replace(space="generic")


def _member_at(type_: gdb.Type | None, offset: int) -> gdb.Type | None:
    """The type of the pointer that starts there."""
    bare = type_ and type_.strip_typedefs()
    if bare and bare.code == gdb.TYPE_CODE_ARRAY and bare.target().sizeof:
        return _member_at(bare.target(), offset % bare.target().sizeof)
    if bare and bare.code == gdb.TYPE_CODE_STRUCT:
        for field in bare.fields():
            start = getattr(field, "bitpos", None)
            member = None
            if start is not None and field.type and 0 <= offset - start // 8 < field.type.sizeof:
                member = _member_at(field.type, offset - start // 8)
            if member:
                return member
    return type_ if bare and bare.code == gdb.TYPE_CODE_PTR and offset == 0 else None
