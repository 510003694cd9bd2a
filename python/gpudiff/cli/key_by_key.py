"""`gpudiff compare A B` for two files of several arrays."""

from typing import Any, NamedTuple

from gpudiff import formats
from gpudiff.engine import jobs
from gpudiff.formats.cache import parsing_once
from gpudiff.formats.messages import printable
from gpudiff_common.errors import Error, ShapesDiffer
from gpudiff_common.protocol.jobs import CheckResult, Compare
from gpudiff_common.protocol.operands import FileOperand, Operand


class Row(NamedTuple):
    """`match` is None for an array that could not be compared."""

    key: str
    match: bool | None
    result: CheckResult | None = None
    error: str | None = None

    def text(self, width: int) -> str:
        verdict = {True: "MATCH", False: "MISMATCH", None: "ERROR"}[self.match]
        detail = self.error
        if self.result:
            report = self.result.report
            detail = f"{report['dtypes']['actual']} {tuple(report['shape'])}"
            if not self.match:
                detail += f": {report['mismatches']:,} of {report['count']:,} differ"
        return f"{verdict:8}  {printable(self.key):{width}}  {detail}"


class Outcome(NamedTuple):
    labels: tuple[str, str]
    rows: list[Row]
    # The keys that each side alone has.
    alone: tuple[list[str], list[str]]

    @property
    def status(self) -> int:
        verdicts = {row.match for row in self.rows}
        return 1 if False in verdicts or any(self.alone) else 2 if None in verdicts else 0

    def as_json(self) -> dict[str, Any]:
        arrays = [
            {
                "key": row.key,
                "match": row.match,
                "report": row.result and row.result.report,
                "error": row.error,
            }
            for row in self.rows
        ]
        actual, expected = self.alone
        return {"match": not self.status, "arrays": arrays, "only_actual": actual, "only_expected": expected}

    def as_text(self) -> str:
        width = max((len(printable(row.key)) for row in self.rows), default=0)
        lines = [row.text(width) for row in self.rows]
        first = _first_mismatch(self.rows)
        if first and first.result:
            lines += ["", first.result.text, ""]
        for label, keys in zip(self.labels, self.alone, strict=True):
            if keys:
                lines.append(printable(f"Only in {label}: {', '.join(keys)}"))
        lines += [
            f"  warning: {printable(row.key)}: {warning}"
            for row in self.rows
            if row.result and row is not first
            for warning in row.result.warnings
        ]
        matches = sum(row.match is True for row in self.rows)
        total = len(self.rows) + sum(map(len, self.alone))
        return "\n".join([*lines, f"{matches:,} of {total:,} arrays match."])


def compare(request: Compare) -> Outcome | CheckResult:
    """Key by key if neither file is given a key and one has several. Otherwise it is one comparison."""
    with parsing_once():
        actual, expected = map(_keys, request.operands[:2])
        if not (actual and expected and max(len(actual), len(expected)) > 1):
            return jobs.compare(request)
        if request.options.shape or request.options.slice:
            raise Error("--shape and --slice describe one array. Name it on both sides, as in FILE:KEY.")
        rows = [_row(_with_key(request, key), key) for key in filter(set(expected).__contains__, actual)]
        first = _first_mismatch(rows)
        if first and (request.options.save or request.options.plot):
            jobs.compare(_with_key(request, first.key))
    alone = _missing(actual, expected), _missing(expected, actual)
    return Outcome((request.operands[0].label, request.operands[1].label), rows, alone)


def _first_mismatch(rows: list[Row]) -> Row | None:
    return next((row for row in rows if row.result and not row.match), None)


def _keys(operand: Operand) -> list[str]:
    if isinstance(operand, FileOperand) and operand.key is None:
        return formats.keys(operand.path, operand.by_magic)
    return []


def _missing(keys: list[str], others: list[str]) -> list[str]:
    known = set(others)
    return [key for key in keys if key not in known]


def _with_key(request: Compare, key: str) -> Compare:
    """A file given as --truth takes the key too."""
    operands = tuple(
        it.replace(key=key, label=printable(f"{it.label}:{key}")) if index < 2 or _keys(it) else it
        for index, it in enumerate(request.operands)
    )
    return request.replace(operands=operands)


def _row(request: Compare, key: str) -> Row:
    try:
        result = jobs.compare(request.replace(options=request.options.replace(save=None, plot=None)))
    except Error as error:
        return Row(key, False if isinstance(error, ShapesDiffer) else None, error=str(error))
    return Row(key, not result.mismatches, result)
