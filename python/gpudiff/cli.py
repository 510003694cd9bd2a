"""The `gpudiff` command. Exit status: 0 all matched, 1 a mismatch, 2 an error."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpudiff import __version__, _core, initfiles, jobs
from gpudiff.errors import Error
from gpudiff.shell_operands import literal, shell_operand, syntax_errors
from gpudiff_gdb.syntax import requests, usages


def _compare(words: list[str]) -> int:
    usage = usages.SHELL_COMPARE
    with syntax_errors():
        parsed = usage.parse(words, literal, quoted=False)
    if parsed.options.get("help"):
        print(usage.help())
        return 0
    request = requests.comparison(
        [shell_operand(word) for word in parsed.words], parsed.options, shell_operand
    )
    result = _core.with_progress(lambda _: None, lambda: jobs.compare(request))
    print(result["json" if parsed.options.get("json") else "text"])
    return 1 if result["mismatches"] else 0


def _printing(lines: Callable[[], Sequence[object]]) -> Callable[[list[str]], int]:
    def run(words: list[str]) -> int:
        print(*lines(), sep="\n")
        return 0

    return run


class _Command(NamedTuple):
    summary: str
    run: Callable[[list[str]], int]
    takes_words: bool = False


_COMMANDS = {
    "install": _Command("load gpudiff from the init files of gdb and cuda-gdb", _printing(initfiles.install)),
    "uninstall": _Command("take it out of those files again", _printing(initfiles.uninstall)),
    "loader": _Command("print the path of the file to `source`", _printing(lambda: [initfiles.loader()])),
    "compare": _Command("compare two files or references", _compare, takes_words=True),
}


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(
        prog="gpudiff", description="Compare CUDA buffers from gdb and cuda-gdb.", epilog=__doc__
    )
    parser.add_argument("--version", action="version", version=f"gpudiff {__version__}")
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        choices.add_parser(name, help=command.summary, description=command.summary)
    has_own_parser = bool(words) and words[0] in _COMMANDS and _COMMANDS[words[0]].takes_words
    command = _COMMANDS[words[0] if has_own_parser else parser.parse_args(words).command]
    try:
        return command.run(words[1:])
    except (Error, KeyboardInterrupt) as error:
        message = str(error) or "interrupted"
        if "--json" in words:
            print(json.dumps({"error": message}))
        print(f"gpudiff: {message}", file=sys.stderr)
        return 2
