"""Opens operands: in the program, in a reference, in files, or in this process."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from gpudiff import _core, arrays
from gpudiff.engine import reference_client
from gpudiff.engine.session import Session
from gpudiff_common.errors import Error
from gpudiff_common.protocol.arrays import Description, MemoryInfo, View
from gpudiff_common.protocol.operands import (
    CallOperand,
    CopyOperand,
    FileOperand,
    LocalOperand,
    NumberOperand,
    Operand,
    ProgramOperand,
    ReferenceOperand,
)
from gpudiff_common.protocol.options import Options

if TYPE_CHECKING:
    from gpudiff.formats import Stored


class Sources(ExitStack):
    """Holds what the operands of one job need, and collects their warnings."""

    def __init__(self, options: Options, session: Session | None) -> None:
        super().__init__()
        self.warnings: list[str] = []
        self.files: list[Stored] = []
        self._options = options
        self._session = session or Session()
        self._owners: list[object] = []
        self._reference: _core.Peer | None = None

    def open_together(self, operands: Sequence[Operand]) -> list[_core.Operand]:
        """Text and raw files come last, since they are read in another side's dtype."""
        opened: dict[int, _core.Operand] = {}
        for index in sorted(range(len(operands)), key=lambda index: self._needs_dtype(operands[index])):
            known = next((operand.dtype for operand in opened.values() if operand.dtype), None)
            opened[index] = self.open(operands[index], known)
        return [opened[index] for index in range(len(operands))]

    def open(self, operand: Operand, dtype: str | None = None) -> _core.Operand:
        view, sync = operand.convert(View), self._options.sync
        match operand:
            case NumberOperand():
                return _core.Operand.number(operand.number, view)
            case ProgramOperand() if self._session.plugin:
                return _core.Operand.program(operand.description, view, self._session.plugin)
            case LocalOperand():
                array = arrays.describe(operand.value)
                self._owners.append(array.owner)
                return _core.Operand.local(array.description, view, array.on_device, sync)
            case FileOperand():
                return self._open_file(operand, view, dtype)
            case CopyOperand():
                with open(operand.path, "rb") as file:
                    return _core.Operand.file(operand.description, view, file.fileno(), "snapshot")
            case ReferenceOperand():
                return _core.Operand.reference(operand.name, view, self._connect(), sync)
            case CallOperand():
                reference = self._connect()
                arguments = [self._argument(argument) for argument in operand.arguments]
                result = reference_client.call(reference, operand.name, arguments, self._options.timeout)
                return _core.Operand.reference(result, view, reference, sync)
        raise Error(f"{operand.label} cannot be used here.")

    def contents(self, operand: Operand, options: Options) -> _core.Contents:
        contents = _core.Contents(self.open(operand), options)
        self.warnings += contents.warnings
        return contents

    def _argument(self, operand: Operand) -> _core.Contents | str:
        return operand.number if isinstance(operand, NumberOperand) else self.contents(operand, Options())

    def _connect(self) -> _core.Peer:
        if self._reference is None:
            self._reference = reference_client.connect(
                self._options.reference, self._options.timeout, self._session
            )
        return self._reference

    @staticmethod
    def _needs_dtype(operand: Operand) -> bool:
        if not isinstance(operand, FileOperand) or operand.as_dtype:
            return False
        from gpudiff import formats

        return formats.needs_dtype(operand.path, operand.by_magic, operand.key)

    def _open_file(self, operand: FileOperand, view: View, dtype: str | None) -> _core.Operand:
        descriptor, description = self.describe_file(operand, dtype)
        return _core.Operand.file(description, view, descriptor, "file")

    def describe_file(self, operand: FileOperand, dtype: str | None) -> tuple[int, Description]:
        """With the descriptor that the addresses are offsets in."""
        from gpudiff import formats

        if operand.as_dtype:
            dtype = _core.dtype_name(operand.as_dtype)
        stored = self.enter_context(
            formats.open_array(operand.path, operand.key, by_magic=operand.by_magic, dtype=dtype)
        )
        self.files.append(stored)
        self.warnings += stored.warnings
        count = stored.nbytes * (2 if stored.packed else 1) // _core.dtype_size(stored.dtype)
        description = Description(
            address=stored.offset,
            dtype=stored.dtype,
            shape=(count,) if stored.shape is None else stored.shape,
            strides=stored.strides,
            packed=stored.packed,
            memory=MemoryInfo(size=os.fstat(stored.fd).st_size, name="its file"),
        )
        return stored.fd, description
