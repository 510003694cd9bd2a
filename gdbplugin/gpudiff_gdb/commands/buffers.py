"""`gpu-buffers`"""

from __future__ import annotations

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import Output
from gpudiff_common.syntax import usages

from ..program.process import Process
from .output import show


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
    lines = [f"{row.base:<#16x} {row.size:>17,}  {row.kind:<8} {row.gpu_name}" for row in rows]
    header = (
        [f"{'address':<16} {'bytes':>17}  {'kind':<8} GPU"]
        if rows
        else ["The program has no live CUDA allocations."]
    )
    listed = [{"address": row.base, "size": row.size, "kind": row.kind, "gpu": row.gpu_name} for row in rows]
    text = "\n".join(header + lines + [f"warning: {warning}" for warning in warnings])
    show(Output(text=text, report={"buffers": listed, "warnings": warnings}), options)
