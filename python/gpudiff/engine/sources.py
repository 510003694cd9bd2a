"""Opens operands: in the program, in a reference, in files, or in this process."""

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from gpudiff import _core, arrays
from gpudiff.engine import reference_client
from gpudiff_common.errors import Error

if TYPE_CHECKING:
    from gpudiff.formats import Stored

# An operand as the syntax gives it: a "kind", a "label", and what that kind needs.
Spec = dict[str, Any]

_USER_KEYS = ("label", "extent", "as_dtype", "as_strides", "as_order")


class Sources(ExitStack):
    """Holds what the operands of one job need, and collects their warnings."""

    def __init__(self, options: dict[str, Any], plugin: _core.Peer | None) -> None:
        super().__init__()
        self.warnings: list[str] = []
        self.files: list[Stored] = []
        self._options = options
        self._plugin = plugin
        self._owners: list[object] = []
        self._reference: _core.Peer | None = None

    def open_together(self, specs: Sequence[Spec]) -> list[_core.Operand]:
        """Text and raw files come last, since they are read in another side's dtype."""
        opened: dict[int, _core.Operand] = {}
        for index in sorted(range(len(specs)), key=lambda index: self._needs_dtype(specs[index])):
            known = next((operand.dtype for operand in opened.values() if operand.dtype), None)
            opened[index] = self.open(specs[index], known)
        return [opened[index] for index in range(len(specs))]

    def open(self, spec: Spec, dtype: str | None = None) -> _core.Operand:
        kind = spec["kind"]
        said = {key: spec[key] for key in _USER_KEYS if spec.get(key) is not None}
        sync = not self._options.get("no_sync")
        if kind == "number":
            return _core.Operand.number(json.dumps(spec))
        if kind == "program" and self._plugin:
            return _core.Operand.program(json.dumps(spec), self._plugin)
        if kind == "array":
            array = arrays.describe(spec["value"])
            self._owners.append(array.owner)
            return _core.Operand.local(json.dumps(array.description | said), array.on_device, sync)
        if kind == "file":
            return self._open_file(spec, said, dtype)
        if kind == "snapshot":
            with open(spec["path"], "rb") as file:
                return _core.Operand.file(json.dumps(spec["description"] | said), file.fileno(), "snapshot")
        if kind in ("ref", "call"):
            name = spec["name"]
            if kind == "call":
                name = reference_client.call(
                    self._connect(), name, [self._argument(part) for part in spec["arguments"]]
                )
            return _core.Operand.reference(name, json.dumps(said), self._connect(), sync)
        raise Error(f"{spec['label']} cannot be used here.")

    def contents(self, spec: Spec, options: dict[str, Any]) -> _core.Contents:
        contents = _core.Contents(self.open(spec), json.dumps(options))
        self.warnings += contents.warnings
        return contents

    def _argument(self, spec: Spec) -> _core.Contents | str:
        return str(spec["number"]) if spec["kind"] == "number" else self.contents(spec, {})

    def _connect(self) -> _core.Peer:
        if self._reference is None:
            self._reference = reference_client.connect(
                self._options.get("reference"), self._options.get("timeout", 30)
            )
        return self._reference

    @staticmethod
    def _needs_dtype(spec: Spec) -> bool:
        if spec["kind"] != "file" or spec.get("as_dtype"):
            return False
        from gpudiff import formats

        return formats.needs_dtype(spec["path"], spec["by_magic"], spec["key"])

    def _open_file(self, spec: Spec, said: Spec, dtype: str | None) -> _core.Operand:
        from gpudiff import formats

        if spec.get("as_dtype"):
            dtype = _core.dtype_name(spec["as_dtype"])
        stored = self.enter_context(
            formats.open_array(spec["path"], spec["key"], by_magic=spec["by_magic"], dtype=dtype)
        )
        self.files.append(stored)
        self.warnings += stored.warnings
        count = stored.nbytes // _core.dtype_size(stored.dtype)
        description = {
            "address": stored.offset,
            "dtype": stored.dtype,
            "shape": [count] if stored.shape is None else stored.shape,
            "strides": stored.strides,
            "memory": {"base": 0, "size": os.fstat(stored.fd).st_size, "name": "its file"},
        }
        return _core.Operand.file(json.dumps(description | said), stored.fd, "file")
