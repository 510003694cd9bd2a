"""The table of the `gpudiff` command's subcommands, and its entry point."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gpudiff import __version__, _core, cmake_dir
from gpudiff.cli import console, initfiles, key_by_key
from gpudiff.shell_operands import literal, recording_folder, shell_operand
from gpudiff_common.errors import Error
from gpudiff_common.syntax import requests, usages
from gpudiff_common.syntax.options import nearest

_OF_RECORDINGS = "Two folders are compared as recordings, hit by hit; --plot then shows how the error grows."


def _compare(words: list[str]) -> int:
    usage = usages.SHELL_COMPARE
    usage = usage._replace(details=f"{_OF_RECORDINGS}\n{usage.details}")
    parsed = usage.parse(words, literal, quoted=False)
    if parsed.options.get("help"):
        console.show(usage.help())
        return 0
    options = parsed.options | {"in_colour": console.has_colour(), "width": console.width()}
    if any(map(recording_folder, parsed.words)):
        return _compare_recordings(parsed.words, options)
    request = requests.comparison([shell_operand(word) for word in parsed.words], options, shell_operand)
    with console.progress(request.options.explain) as show_progress:
        result = _core.with_progress(show_progress, lambda: key_by_key.compare(request))
    if isinstance(result, key_by_key.Outcome):
        console.show(json.dumps(result.as_json()) if options.get("json") else result.as_text())
        return result.status
    console.show(result.json_line() if options.get("json") else result.text)
    return 1 if result.mismatches else 0


def _compare_recordings(words: list[str], options: dict[str, Any]) -> int:
    from gpudiff.cli.recordings import divergence, plot, summary
    from gpudiff.formats.figures import check_writable

    folders = [recording_folder(word) or word for word in words]
    picture, force = options.get("plot"), options.get("force", False)
    if picture:
        check_writable(picture, force)
    found = _core.with_progress(lambda _: None, lambda: divergence.Comparison(folders, words, options))
    if picture:
        plot.write(found, picture, force)
    console.show(json.dumps(summary.as_json(found)) if options.get("json") else summary.as_text(found))
    return 0 if found.match else 1


def _run(words: list[str]) -> int:
    from gpudiff.cli.run import command

    return command.main(words)


def _trace(words: list[str]) -> int:
    from gpudiff.cli.trace import command

    return command.main(words)


def _demo(words: list[str]) -> int:
    from gpudiff.cli import demo

    return demo.run()


def _doctor(words: list[str]) -> int:
    from gpudiff.cli import doctor

    return doctor.run()


def _printing(lines: Callable[[], Sequence[object]]) -> Callable[[list[str]], int]:
    def run(words: list[str]) -> int:
        print(*lines(), sep="\n")
        return 0

    return run


class _Command(NamedTuple):
    summary: str
    run: Callable[[list[str]], int]
    takes_words: bool = False


COMMANDS = {
    "install": _Command("load gpudiff from the init files of gdb and cuda-gdb", _printing(initfiles.install)),
    "uninstall": _Command("take it out of those files again", _printing(initfiles.uninstall)),
    "loader": _Command("print the path of the file to `source`", _printing(lambda: [initfiles.loader()])),
    "cmake-dir": _Command("print where find_package(gpudiff) should look", _printing(lambda: [cmake_dir()])),
    "doctor": _Command("try each thing that gpudiff needs, and name the repairs", _doctor),
    "demo": _Command("run the bundled example to its report", _demo),
    "compare": _Command("compare two files, references or recordings", _compare, takes_words=True),
    "run": _Command("run a program under a file of checks, for CI", _run, takes_words=True),
    "trace": _Command("find the first kernel of a program that goes wrong", _trace, takes_words=True),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gpudiff",
        description="Compare CUDA buffers from gdb and cuda-gdb.",
        epilog="Start with `gpudiff demo`. Exit status: 0 all matched, 1 a mismatch, 2 an error.",
    )
    parser.add_argument("--version", action="version", version=f"gpudiff {__version__}")
    choices = parser.add_subparsers(title="commands", dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        choices.add_parser(name, help=command.summary, description=command.summary)
    return parser


def _command_of(words: list[str]) -> _Command:
    """Exits if the words ask for help, or name no command."""
    parser = _parser()
    if not words:
        parser.exit(2, parser.format_help())
    if words[0] not in COMMANDS and not words[0].startswith("-"):
        parser.error(f"unknown command {words[0]}.{nearest(words[0], COMMANDS)} `gpudiff --help` lists them.")
    has_own_parser = words[0] in COMMANDS and COMMANDS[words[0]].takes_words
    return COMMANDS[words[0] if has_own_parser else parser.parse_args(words).command]


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    command = _command_of(words)
    try:
        return command.run(words[1:])
    except (Error, OSError, KeyboardInterrupt) as error:
        message = str(error) or "interrupted"
        if "--json" in words:
            print(json.dumps({"error": message}))
        print(f"gpudiff: {message}", file=sys.stderr)
        return 2
