"""Makes the usual report from the arrays that the tracer has kept of a finding."""

import numpy as np

from gpudiff import _core
from gpudiff.cli.trace.results import Finding
from gpudiff.engine import jobs
from gpudiff_common.protocol.jobs import Compare
from gpudiff_common.protocol.operands import LocalOperand
from gpudiff_common.protocol.options import Options

_EXPECTED = {
    "diverged": "good run",
    "nonfinite": "before",
    "unrepeatable": "repeat",
    "uninitialised": "zeroed",
}


def add_report(finding: Finding, options: Options) -> None:
    evidence = finding.json.pop("evidence", None)
    finding.json["report"] = None
    if not evidence:
        return
    dtype = evidence["dtype"]

    def side(path: str, label: str) -> LocalOperand:
        data = np.memmap(path, np.uint8, "r")
        return LocalOperand(
            label=label, value=data[: len(data) - len(data) % _core.dtype_size(dtype)], as_dtype=dtype
        )

    operand = finding.json["operand"] or ""
    sides = side(evidence["actual"], operand), side(evidence["expected"], _EXPECTED[finding.json["kind"]])
    ahead = evidence["bytes_before_pointer"]
    notes = (
        (f"it wrote before its pointer, so indices count from {ahead:,} bytes before that",) if ahead else ()
    )
    result = jobs.compare(Compare(operands=sides, options=options.replace(**evidence["rule"]), notes=notes))
    finding.json["report"] = result.report
    finding.report_text = result.text.replace(", --save FILE)", ")")  # A trace has no such option.
    wrong = result.report.get("suspects") or result.report["first"]
    if wrong and finding.json["argument"] is not None:
        index, size = wrong[0]["index"][0], _core.dtype_size(dtype)
        finding.suspect = {
            "label": operand,
            "argument": finding.json["argument"],
            "offset": int(operand.partition("+")[2] or 0),
            "bytes_from_pointer": index * size - ahead,
            "dtype": dtype,
            "size": size,
            "index": index,
            "count": result.report["count"],
            "value": np.fromfile(evidence["actual"], np.uint8, size, offset=index * size).tobytes().hex(),
        }
