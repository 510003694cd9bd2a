"""`--save FILE.npz`: every mismatch, in bounded memory."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

from gpudiff import _core, formats
from gpudiff.formats import atomic
from gpudiff_common.errors import Error
from gpudiff_common.formats import ARCHIVE_SUFFIXES


class SavedMismatches(ExitStack):
    """Writes `index` (a row for each mismatch), `actual` and `expected`.

    For structs of mixed dtypes there is one such set for each field, named `FIELD.index` and so on.
    """

    def __init__(self, path: str, force: bool) -> None:
        super().__init__()
        if not path.lower().endswith(ARCHIVE_SUFFIXES):
            suffixes = " or ".join(ARCHIVE_SUFFIXES)
            raise Error(f"--save writes several arrays, so {path} must end in {suffixes}.")
        atomic.check_creatable(path, force=force)
        self._path, self._force = path, force
        self._spools: dict[str, IO[bytes]] = {}
        self._dtypes: list[tuple[int, str, str]] = []  # From which mismatch on they hold.
        self._count = 0

    def add(
        self, indices: bytes, actual_dtype: str, actual: bytes, expected_dtype: str, expected: bytes
    ) -> None:
        if not self._dtypes or self._dtypes[-1][1:] != (actual_dtype, expected_dtype):
            self._dtypes.append((self._count, actual_dtype, expected_dtype))
        self._count += len(actual) // _core.dtype_size(actual_dtype)
        try:
            for name, data in (("index", indices), ("actual", actual), ("expected", expected)):
                if name not in self._spools:
                    self._spools[name] = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                self._spools[name].write(data)
        except OSError as error:
            advice = "Free some space, or set TMPDIR."
            raise Error(f"cannot collect the mismatches: {error.strerror}. {advice}") from None

    def write(self, report: dict[str, Any]) -> None:
        for spool in self._spools.values():
            spool.seek(0)
        groups = {f"{field}.": count for field, count in report.get("fields", {}).items() if count}
        # With no mismatch to tell them, the empty arrays have the sides' dtypes.
        own = [name if name != "struct" else "float64" for name in report["dtypes"].values()]
        items, done = [], 0
        for prefix, count in (groups or {"": self._count}).items():
            actual, expected = next((row[1:] for row in reversed(self._dtypes) if row[0] <= done), own)
            for name, dtype, shape in (
                ("index", "int64", (count, len(report["shape"]))),
                ("actual", actual, (count,)),
                ("expected", expected, (count,)),
            ):
                size = math.prod(shape) * _core.dtype_size(dtype)
                items.append(formats.Item(prefix + name, dtype, shape, self._read(name, size)))
            done += count
        formats.write(self._path, items, force=self._force)

    def _read(self, name: str, size: int) -> Iterator[memoryview]:
        while size and (data := self._spools[name].read(min(size, 1 << 24))):
            size -= len(data)
            yield memoryview(data)
