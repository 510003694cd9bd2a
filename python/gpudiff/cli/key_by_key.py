"""`gpudiff compare A B` for two files of several arrays."""

import re
from collections import Counter
from typing import Any, NamedTuple

from gpudiff import formats
from gpudiff.engine import jobs
from gpudiff.formats.cache import parsing_once
from gpudiff.formats.messages import printable
from gpudiff_common.errors import Error, ShapesDiffer
from gpudiff_common.protocol.jobs import CheckResult, Compare
from gpudiff_common.protocol.operands import FileOperand, Operand

_SEPARATORS = "./"

# From a key as the report shows it to the key in the file.
Keys = dict[str, str]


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
    advice: str | None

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
        if self.advice:
            lines.append(self.advice)
        matches = sum(row.match is True for row in self.rows)
        total = len(self.rows) + sum(map(len, self.alone))
        return "\n".join([*lines, f"{matches:,} of {total:,} arrays match."])


def compare(request: Compare) -> Outcome | CheckResult:
    """Key by key if the sides are whole files and one has several arrays, or if one is a group of keys."""
    with parsing_once():
        if not any(map(_has_key, request.operands[:2])):
            keys = list(map(_keys, request.operands[:2]))
            return _each(request, keys) if all(keys) and max(map(len, keys)) > 1 else jobs.compare(request)
        # Listing a file can take much longer than opening one array, so a key is first taken for an array's.
        try:
            return jobs.compare(request)
        except Error:
            keys = list(map(_keys, request.operands[:2]))
            if not all(keys):
                _refuse_lone_group(request, keys)
                raise
        return _each(request, keys)


def _refuse_lone_group(request: Compare, keys: list[Keys]) -> None:
    for side in (0, 1):
        group, other = request.operands[side], request.operands[1 - side]
        if keys[side] and _has_key(group):
            example = _label(group, next(iter(keys[side].values())))
            raise Error(
                f"{group.label} is a group of arrays, but {other.label} is no group and no file of named "
                f"arrays. Correct that, or name one array, as in {example}."
            )


def _each(request: Compare, keys: list[Keys]) -> Outcome:
    if request.options.shape or request.options.slice:
        raise Error("--shape and --slice describe one array. Name it on both sides, as in FILE:KEY.")
    actual, expected = keys
    keys = [*keys, *map(_keys, request.operands[2:])]
    rows = [_row(_with_key(request, keys, key), key) for key in actual if key in expected]
    first = _first_mismatch(rows)
    if first and (request.options.save or request.options.plot):
        jobs.compare(_with_key(request, keys, first.key))
    alone = [key for key in actual if key not in expected], [key for key in expected if key not in actual]
    one, other = request.operands[:2]
    advice = None if rows else _advice(request, keys)
    return Outcome((one.label, other.label), rows, alone, advice)


def _advice(request: Compare, keys: list[Keys]) -> str:
    """For sides with no key in common, as when one wraps the other's arrays in `model` or `module`."""
    groups = Counter(
        _label(request.operands[side], whole[: separator.start()])
        for side in (0, 1)
        for whole in keys[side].values()
        for separator in re.finditer(f"[{_SEPARATORS}]", whole)
        if whole[separator.end() :] in keys[1 - side] and whole[: separator.start()] not in keys[side]
    )
    if not groups:
        return "No key is on both sides. Name two arrays, as in FILE:KEY."
    ((label, count),) = groups.most_common(1)
    return f"No key is on both sides. Give {label}, which has {count:,} of the other side's keys."


def _first_mismatch(rows: list[Row]) -> Row | None:
    return next((row for row in rows if row.result and not row.match), None)


def _has_key(operand: Operand) -> bool:
    return isinstance(operand, FileOperand) and operand.key is not None


def _keys(operand: Operand) -> Keys:
    """Those of a file, or of a group in it. Empty for a single array."""
    if not isinstance(operand, FileOperand):
        return {}
    listed = formats.keys(operand.path, operand.by_magic)
    if operand.key is None:
        return {key: key for key in listed}
    if operand.key in listed:
        return {}
    group = operand.key.strip(_SEPARATORS)
    starts = tuple(group + separator for separator in _SEPARATORS)
    members = [key for key in listed if key.startswith(starts)]
    found = {key[len(group) + 1 :]: key for key in members}
    if len(found) < len(set(members)):
        raise Error(
            f"{operand.label} has two arrays of one name, under {' and '.join(starts)}. Give whole keys."
        )
    return found


def _label(operand: Operand, key: str) -> str:
    """Of the same file, with another key."""
    own = f":{operand.key}" if isinstance(operand, FileOperand) and operand.key is not None else ""
    return printable(f"{operand.label.removesuffix(own)}:{key}")


def _with_key(request: Compare, keys: list[Keys], key: str) -> Compare:
    """A file given as --truth takes the key too."""

    def narrowed(operand: Operand, known: Keys) -> Operand:
        whole = known.get(key, key)
        return operand.replace(key=whole, label=_label(operand, whole)) if known else operand

    return request.replace(operands=tuple(map(narrowed, request.operands, keys)))


def _row(request: Compare, key: str) -> Row:
    try:
        result = jobs.compare(request.replace(options=request.options.replace(save=None, plot=None)))
    except Error as error:
        return Row(key, False if isinstance(error, ShapesDiffer) else None, error=str(error))
    return Row(key, not result.mismatches, result)
