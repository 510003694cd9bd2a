"""`--script FILE`: gdb commands or Python, run at each hit."""

from __future__ import annotations

import re
from typing import Callable

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import CheckResult
from gpudiff_common.protocol.messages import Failure

from .. import observers
from ..failures import explain
from ..scopes import Undo, capture
from .sourcing import execute, is_python, read_text
from .verdict import Check, Verdict, of_result

# Not while gdb decides whether to stop. It may even crash if a breakpoint is deleted then.
_FORBIDDEN = {
    "the watch resumes the program itself": "c cont continue r run start n next ni nexti s step si stepi fin "
    "finish u until advance jump signal return",
    "a script cannot end the program": "k kill detach q quit",
    "a script cannot delete breakpoints": "d del delete clear",
}
_PYTHON_BLOCK = re.compile(r"^[ \t]*py(thon)?[ \t]*$.*?^[ \t]*end[ \t]*$", re.M | re.S)
_REFERENCE_ARRAY = re.compile(r"\bref:(\w+)(?![\w({])")
_captured: list[Callable[[], None]] = []


def _output_of(work: Callable[[], None]) -> str:
    """gdb can only capture what a command prints, so the work runs inside one."""
    _captured.append(work)
    return capture(f"python __import__('sys').modules['{__name__}']._captured.pop()()").rstrip()


def _refuse_forbidden(path: str, text: str) -> None:
    for word in re.findall(r"^[ \t]*(\S+)", _PYTHON_BLOCK.sub("", text), re.M):
        for reason, commands in _FORBIDDEN.items():
            if word in commands.split():
                raise Error(f"{path} has `{word}`. Take it out: {reason}.")


class Script(Check):
    def __init__(self, path: str) -> None:
        self._path = path
        # Kept from hit to hit.
        self._variables = {"__name__": "__main__", "__file__": path, "gdb": gdb}
        text = self._read()
        if is_python(path):
            try:
                compile(text, path, "exec")
            except (SyntaxError, ValueError) as error:
                raise Error(f"{path} is not valid Python: {error}") from None

    def _read(self) -> str:
        text = read_text(self._path)
        if not is_python(self._path):
            _refuse_forbidden(self._path, text)
        return text

    def reference_names(self, skipping: bool) -> list[str]:
        """A script that runs takes what it reads."""
        return _REFERENCE_ARRAY.findall(re.sub(r"(?m)^\s*#.*", "", self._read())) if skipping else []

    def at_hit(self, number: int) -> Verdict:
        results: list[CheckResult | Failure] = []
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
        faults += [result.error for result in results if isinstance(result, Failure)]
        verdicts = [of_result(result) for result in results if isinstance(result, CheckResult)]
        wrong = [verdict for verdict in verdicts if verdict.kind == "mismatch"]
        failed = [report for verdict in wrong for report in verdict.reports]
        warnings = [warning for verdict in verdicts for warning in verdict.warnings]
        if faults:
            return Verdict("error", f"{output}\nERROR  {faults[0]}".lstrip(), failed, warnings)
        # A script may have kept a report to itself.
        unseen = [verdict.text for verdict in wrong if verdict.text not in output]
        if wrong:
            text = "\n".join([output, *unseen]).lstrip()
            return Verdict("mismatch", text, failed, warnings, wrong[0].result)
        return Verdict("match" if verdicts else "skipped", warnings=warnings)
