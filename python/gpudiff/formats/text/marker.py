"""The comment line that carries what rows and columns cannot: a shape of any rank, and a name."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

# Cells may be quoted and padded once a spreadsheet has saved the file again.
_PATTERN = re.compile(r'"?# gpudiff shape=\[((?:\d{1,19}(?:x\d{1,19})*)?)\](?: name=([\w%.~-]+))?["\s,;]*')


class Marker(NamedTuple):
    shape: tuple[int, ...]
    name: str | None

    def line(self) -> str:
        # Percent-encoding keeps separators and quotes out, so no part of a name can start a formula.
        name = "" if self.name is None else f" name={quote(self.name, safe='')}"
        return f"# gpudiff shape=[{'x'.join(map(str, self.shape))}]{name}\n"


def parse_marker(line: str) -> Marker | None:
    found = _PATTERN.fullmatch(line)
    if not found:
        return None
    shape = tuple(int(extent) for extent in found[1].split("x") if extent)
    return Marker(shape, unquote(found[2]) if found[2] else None)
