"""`gpu-buffers`"""

from __future__ import annotations

from typing import Any

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import Output
from gpudiff_common.syntax import usages

from ..launches import log
from ..launches.sites import Sources
from ..program.process import Process
from ..program.table import Row
from ..scopes import frame_kept
from .output import show

_LONGEST_NAME = 28


def run(line: str) -> None:
    options = usages.BUFFERS.parse(line.split(), int).options
    process = Process()
    table = process.table
    if table is None and (process.uses_cuda or not process.is_local):
        raise Error(f"the allocations are not known: {process.why_no_helper()}")
    rows = sorted(row for row in table.rows if not row.is_freed) if table else []
    warnings = (
        []
        if table is None or table.is_complete
        else ["some allocations are not listed: the helper came late, or its table is busy or full."]
    )
    found = log.of(process.inferior)
    followed = {it.base: it for it in found.allocations()} if found else {}
    sources = Sources()
    with frame_kept():
        listed = [_entry(row, followed.get(row.base), sources) for row in rows]
    lines = _table(listed) if listed else ["The program has no live CUDA allocations."]
    text = "\n".join(lines + [f"warning: {warning}" for warning in warnings])
    show(Output(text=text, report={"buffers": listed, "warnings": warnings}), options)


def _entry(row: Row, followed: log.Allocation | None, sources: Sources) -> dict[str, Any]:
    return {
        "address": row.base,
        "size": row.size,
        "kind": row.kind,
        "gpu": row.gpu_name,
        "source": followed and sources.of(followed.site),
        "last_kernel": followed and followed.last_kernel,
        "last_launch": followed and followed.last_launch,
    }


def _table(entries: list[dict[str, Any]]) -> list[str]:
    """The GPU has a column only where there are several, with the start of its UUID."""
    has_several_gpus = len({it["gpu"] for it in entries}) > 1
    rows = [["address", "bytes", "kind", "GPU", "made at", "last launch"]]
    for it in entries:
        kernel = (it["last_kernel"] or "").rpartition("::")[2]
        kernel = kernel if len(kernel) <= _LONGEST_NAME else kernel[: _LONGEST_NAME - 3] + "..."
        last = f"{it['last_launch']:,} {kernel}" if kernel else "-"
        rows.append(
            [f"{it['address']:#x}", f"{it['size']:,}", it["kind"], it["gpu"][:12], it["source"] or "-", last]
        )
    widths = [max(map(len, column)) for column in zip(*rows)]
    shown = [index for index in range(len(widths)) if index != 3 or has_several_gpus]
    return [
        "  ".join(
            row[index].rjust(widths[index]) if index == 1 else row[index].ljust(widths[index])
            for index in shown
        ).rstrip()
        for row in rows
    ]
