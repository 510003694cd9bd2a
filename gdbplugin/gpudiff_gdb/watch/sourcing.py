"""Runs a file of gdb commands or of Python. Unlike gdb's `source`, it lets no failure pass."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import tempfile
import traceback
from types import TracebackType
from typing import Any, Callable, Iterator

import gdb

from gpudiff_common.errors import Error

from ..failures import explain


def is_python(path: str) -> bool:
    return path.lower().endswith(".py")


def read_text(path: str) -> str:
    """With Unix line ends, and without a byte order mark."""
    if not os.path.isfile(path):
        raise Error(f"there is no file {path}.")
    with open(path, "rb") as file:
        data = file.read()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise Error(f"{path} is not text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n")


def execute(path: str, text: str, variables: dict[str, Any]) -> None:
    failures: list[str] = []
    with noting_python_failures(failures.append):
        if is_python(path):
            _execute_python(path, text, variables)
        else:
            _execute_commands(path, text)
    if failures:
        raise Error(failures[0])


@contextlib.contextmanager
def noting_python_failures(note: Callable[[str], None]) -> Iterator[None]:
    """Those that gdb only prints: in a file that it sources, and with `print-stack full` in a callback."""

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        sys.__excepthook__(kind, error, trace)
        path = trace.tb_frame.f_code.co_filename if trace else ""
        # A pretty-printer, or a script that a library brings along, has no part in the checks.
        if not trace or (
            trace.tb_frame.f_globals.get("__name__") == "__main__" and not path.endswith("-gdb.py")
        ):
            note(_describe(error, trace, path))

    before, sys.excepthook = sys.excepthook, hook
    try:
        yield
    finally:
        sys.excepthook = before


def _describe(error: BaseException, trace: TracebackType | None, path: str) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(trace) if frame.filename == path]
    what = explain(error) if isinstance(error, gdb.error) else f"{type(error).__name__}: {error}"
    return f"{path}:{lines[-1]}: {what}" if lines else what


def _execute_python(path: str, text: str, variables: dict[str, Any]) -> None:
    try:
        exec(compile(text, path, "exec"), variables)
    except (Exception, SystemExit) as error:
        raise Error(_describe(error, error.__traceback__, path)) from None


def _execute_commands(path: str, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".gdb") as copy:
        copy.write(text + "\n")
        copy.flush()
        try:
            gdb.execute(f"source {copy.name}")
        except gdb.error as error:
            message = str(error).replace(" Error in sourced command file:\n", " ")
            raise Error(message.replace(copy.name, path)) from None
