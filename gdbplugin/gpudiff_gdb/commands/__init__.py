"""The commands. Loading the plugin defines them; each one's code is imported on its first use."""

from __future__ import annotations

import importlib
import sys

import gdb

from gpudiff_common.screen import wrapped
from gpudiff_common.syntax import usages
from gpudiff_common.syntax.launches import BREAK, LAUNCHES
from gpudiff_common.syntax.options import Usage
from gpudiff_common.syntax.traces import TRACE
from gpudiff_common.syntax.watches import WATCH

from .. import observers, settings, terminal
from ..failures import explain

# Each module has `run(line: str) -> None`.
_COMMANDS = (
    (usages.COMPARE, "compare"),
    (usages.DUMP, "dump"),
    (usages.PRINT, "print"),
    (usages.SNAPSHOT, "snapshot"),
    (usages.REFERENCE, "reference"),
    (WATCH, "watch"),
    (BREAK, "break_"),
    (LAUNCHES, "launches"),
    (usages.BLAME, "blame"),
    (TRACE, "trace"),
    (usages.STATUS, "status"),
    (usages.BUFFERS, "buffers"),
)


class _Command(gdb.Command):
    def __init__(self, usage: Usage, module: str) -> None:
        self.__doc__ = usage.help()
        super().__init__(usage.name, gdb.COMMAND_DATA)
        self._usage, self._module = usage, module
        self._held: list[str | None] | None = None

    def invoke(self, line: str, from_tty: bool) -> None:
        self.dont_repeat()
        if self._held is not None:
            self._held.append(self._attempt(line))
            return
        failure = self._attempt_keeping_output(line) if "gdb.dap" in sys.modules else self._attempt(line)
        if failure:
            # What follows the first line is a traceback, or a command to copy.
            first, newline, rest = failure.partition("\n")
            raise gdb.GdbError(wrapped(first, terminal.width() if from_tty else None) + newline + rest)

    def _attempt_keeping_output(self, line: str) -> str | None:
        """DAP drops what a failing command printed, so there it becomes a part of the error."""
        held: list[str | None] = []
        self._held = held
        try:
            printed = gdb.execute(f"{self._usage.name} {line}", to_string=True) or ""
        finally:
            self._held = None
        if held[0]:
            return printed + held[0]
        gdb.write(printed)
        return None

    def _attempt(self, line: str) -> str | None:
        """Runs the command, and gives the message if it failed."""
        words = line.split()
        own_words = words[:1] if self._usage.passes_on else words[: [*words, "--"].index("--")]
        if "--help" in own_words or "-h" in own_words:
            terminal.write(self._usage.help() + "\n")
            return None
        try:
            importlib.import_module(f".{self._module}", __name__).run(line)
        except (Exception, KeyboardInterrupt) as error:
            from gpudiff_common.protocol.messages import Failure

            message = explain(error)
            observers.tell(Failure(error=f"{self._usage.name}: {message}"))
            if "--json" in own_words:
                import json

                gdb.write(json.dumps({"error": message}) + "\n")
            return f"{self._usage.name}: {message}"
        return None

    def complete(self, text: str, word: str | None) -> list[str] | int:
        from .completion import complete

        return complete(self._usage, text, word)


def register() -> None:
    settings.register()
    for usage, module in _COMMANDS:
        _Command(usage, module)
