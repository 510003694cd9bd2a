"""What the commands do, for the engine, the shell and the Python API alike.

A request has "operands" and "options", and perhaps the plugin's "warnings" and "notes".
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from gpudiff import _core
from gpudiff.engine.reading import pieces
from gpudiff.engine.sources import Sources, Spec
from gpudiff_common.errors import Error

Request = dict[str, Any]
Result = dict[str, Any]


@contextmanager
def _sources(request: Request, plugin: _core.Peer | None) -> Iterator[Sources]:
    with Sources(request["options"], plugin) as sources:
        try:
            yield sources
        except Error as error:
            # How a file was read is often why the sizes differ.
            error.args = ("\n".join([str(error), *(f"note: {warning}" for warning in sources.warnings)]),)
            raise
        sources.warnings[:0] = request.get("warnings", [])


def _with_warnings(text: str, warnings: list[str]) -> str:
    return "\n".join([text, *(f"  warning: {warning}" for warning in warnings)])


def compare(request: Request, plugin: _core.Peer | None = None) -> Result:
    options = request["options"]
    with _sources(request, plugin) as sources:
        plot = None
        if options.get("plot"):
            from gpudiff.engine.plotting import Plot

            plot = Plot(options["plot"], options.get("force", False))
        actual, expected = sources.open_together(request["operands"][:2])
        rounded_texts = [file.precision for file in sources.files if file.precision]
        truth = [
            _open_truth(sources, spec, actual.dtype or expected.dtype) for spec in request["operands"][2:]
        ]
        saved = None
        if options.get("save"):
            from gpudiff.engine.saving import SavedMismatches

            saved = sources.enter_context(SavedMismatches(options["save"], options.get("force", False)))
        report = _core.compare(actual, expected, json.dumps(options), saved.add if saved else None, *truth)
        if saved:
            saved.write(json.loads(report.json()))
        if report.mismatches:
            sources.warnings += filter(None, (text.warning(report.forgives) for text in rounded_texts))
    report.warnings = sources.warnings + report.warnings
    report.notes = request.get("notes", []) + report.notes
    waited = (time.monotonic() - request["started"]) * 1000 if "started" in request else None
    if plot:
        report.warnings += plot.write(json.loads(report.picture()), json.loads(report.json()))
    return {
        "text": report.text(waited),
        "json": report.json(),
        "mismatches": report.mismatches,
        "first": -1 if report.first_flat is None else report.first_flat,
    }


def _open_truth(sources: Sources, spec: Spec, dtype: str | None) -> _core.Operand:
    """Text keeps all its digits: read in the sides' `dtype`, it would be no more precise than they are."""
    if spec["kind"] == "file":
        from gpudiff import formats

        if formats.is_text(spec["path"], spec["by_magic"]):
            return sources.open(spec)
    return sources.open(spec, dtype)


def print_array(request: Request, plugin: _core.Peer | None = None) -> Result:
    with _sources(request, plugin) as sources:
        contents = sources.contents(request["operands"][0], request["options"])
        text, line = contents.print(json.dumps(request["options"]))
    return {
        "text": _with_warnings(text, sources.warnings),
        "json": json.dumps(json.loads(line) | {"warnings": sources.warnings}),
    }


def dump(request: Request, plugin: _core.Peer | None = None) -> Result:
    from gpudiff import formats

    path, options = request["path"], request["options"]
    with _sources(request, plugin) as sources:
        items = []
        for name, spec in zip(request["names"], request["operands"], strict=True):
            contents = sources.contents(spec, options)
            for column, (field, dtype, shape) in enumerate(contents.columns):
                chunks = pieces(partial(contents.reader, column))
                sources.callback(chunks.close)
                items.append(formats.Item(f"{name}.{field}" if field else name, dtype, tuple(shape), chunks))
        formats.write(path, items, force=options.get("force", False))
    listed = ", ".join(f"{item.name} {item.dtype} {item.shape}" for item in items)
    arrays = [{"name": item.name, "dtype": item.dtype, "shape": item.shape} for item in items]
    return {
        "text": _with_warnings(f"Wrote {path}: {listed}", sources.warnings),
        "json": json.dumps({"path": path, "arrays": arrays, "warnings": sources.warnings}),
    }


def snapshot(request: Request, plugin: _core.Peer | None = None) -> Result:
    """Copies into a file that the debugger holds open, so that the copy outlives this process."""
    with _sources(request, plugin) as sources:
        contents = sources.contents(request["operands"][0], request["options"])
        try:
            with open(request["path"], "r+b") as file:
                size = sum(map(file.write, pieces(contents.storage_reader)))
        except OSError as error:
            raise Error(
                f"cannot keep the snapshot: {error.strerror}. Free some space, or set TMPDIR."
            ) from None
    description = json.loads(contents.describe_copy())
    summary = f"{description.get('dtype', 'struct')} {tuple(description['shape'])}, {size:,} bytes"
    return {
        "text": _with_warnings(f"Kept snap:{request['name']}: {summary}", sources.warnings),
        "json": json.dumps({"name": request["name"], **description, "warnings": sources.warnings}),
        "description": description,
        "warnings": sources.warnings,
    }
