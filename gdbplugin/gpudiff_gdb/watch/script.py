"""`--script FILE`: gdb commands or Python, run at each hit."""

from __future__ import annotations

import os
import re
import tempfile
import traceback
from typing import Any, Callable

import gdb

from .. import observers
from ..commands import explain
from ..errors import Error
from ..scopes import Undo, run
from .verdict import Check, Verdict, of_comparison

_RESUMES = re.compile(
    r"^[ \t]*(c|cont|continue|r|run|start|n|next|s|step|fin|finish|until|advance|jump)"
    r"([ \t]+[\w:.]+)?[ \t]*$",
    re.M,
)
_REFERENCE_ARRAY = re.compile(r"\bref:(\w+)(?![\w({])")
_captured: list[Callable[[], None]] = []


def read_text(path: str) -> str:
    """With Unix line ends, and without a byte order mark."""
    if not os.path.isfile(path):
        raise Error(f"there is no file {path}.")
    with open(path, "rb") as file:
        data = file.read()
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise Error(f"{path} is not text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n")


def execute(path: str, text: str, variables: dict[str, Any]) -> None:
    """Unlike `source`, this fails when Python code does."""
    if path.lower().endswith(".py"):
        try:
            exec(compile(text, path, "exec"), variables)
        except (Exception, SystemExit) as error:
            lines = [
                frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path
            ]
            what = explain(error) if isinstance(error, gdb.error) else f"{type(error).__name__}: {error}"
            raise Error(f"{path}:{lines[-1]}: {what}" if lines else what) from None
        return
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".gdb") as copy:
        copy.write(text + "\n")
        copy.flush()
        try:
            gdb.execute(f"source {copy.name}")
        except gdb.error as error:
            message = str(error).replace(" Error in sourced command file:\n", " ")
            raise Error(message.replace(copy.name, path)) from None


def _output_of(work: Callable[[], None]) -> str:
    """gdb can only capture what a command prints, so the work runs inside one."""
    _captured.append(work)
    return run(f"python __import__('sys').modules['{__name__}']._captured.pop()()").rstrip()


class Script(Check):
    def __init__(self, path: str) -> None:
        self._path = path
        # Kept from hit to hit.
        self._variables = {"__name__": "__main__", "__file__": path, "gdb": gdb}
        text = self._read()
        if path.lower().endswith(".py"):
            try:
                compile(text, path, "exec")
            except (SyntaxError, ValueError) as error:
                raise Error(f"{path} is not valid Python: {error}") from None

    def _read(self) -> str:
        text = read_text(self._path)
        resumes = not self._path.lower().endswith(".py") and _RESUMES.search(text)
        if resumes:
            raise Error(
                f"{self._path} has `{resumes[1]}`. Take it out: the watch resumes the program itself."
            )
        return text

    def reference_names(self, skipping: bool) -> list[str]:
        """A script that runs takes what it reads."""
        return _REFERENCE_ARRAY.findall(re.sub(r"(?m)^\s*#.*", "", self._read())) if skipping else []

    def at_hit(self, number: int) -> Verdict:
        results: list[dict[str, Any]] = []
        faults: list[str] = []

        def work() -> None:
            try:
                execute(self._path, self._read(), self._variables)
            except (Exception, KeyboardInterrupt) as error:
                faults.append(explain(error))

        with Undo() as undo, observers.observing(results.append):
            thread, frame = gdb.selected_thread(), gdb.selected_frame()
            undo.add(frame.select)
            # Only if it has to: selecting a host thread takes cuda-gdb's focus out of the kernel.
            undo.add(lambda: None if gdb.selected_thread() == thread else thread.switch())
            output = _output_of(work)
        # Also the failures that the script caught.
        faults += [result["error"] for result in results if "error" in result]
        verdicts = [of_comparison(result) for result in results if "error" not in result]
        wrong = [verdict for verdict in verdicts if verdict.kind == "mismatch"]
        failed = [report for verdict in wrong for report in verdict.reports]
        warnings = [warning for verdict in verdicts for warning in verdict.warnings]
        if faults:
            return Verdict(
                "error", "\n".join(filter(None, [output, f"ERROR  {faults[0]}"])), failed, warnings
            )
        # A script may have kept a report to itself.
        unseen = [verdict.text for verdict in wrong if verdict.text not in output]
        text = "\n".join(filter(None, [output, *unseen]))
        if wrong:
            return Verdict("mismatch", text, failed, warnings, wrong[0].counts)
        return Verdict("match" if verdicts else "skipped", warnings=warnings)
