"""Fills each part of docs/reference.md between <!-- generated: NAME --> and <!-- end -->.

With --print it writes the page to standard output, and changes nothing.
"""

import inspect
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import gpudiff
from gpudiff.cli.commands import COMMANDS
from gpudiff_common.dtypes import DTYPES
from gpudiff_common.syntax import defaults, launches, traces, usages, watches
from gpudiff_common.syntax.options import Option, Usage

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def option_table(options: Sequence[Option]) -> str:
    rows = [(f"`{f'{option.name} {option.metavar}'.strip()}`", option.summary) for option in options]
    return table(["Option", "Meaning"], rows) if rows else ""


def command(usage: Usage) -> str:
    inherits = usage is not usages.COMPARE and all(option in usage.options for option in usages.COMPARING)
    own = [option for option in usage.options if not (inherits and option in usages.COMPARING)]
    text = "\n\n".join(filter(None, [usage.line, usage.details]))
    parts = [f"### {usage.name}", usage.summary, f"```\n{text}\n```", option_table(own)]
    return "\n\n".join(filter(None, [*parts, "It also takes the options of `gpu-compare`." * inherits]))


def commands() -> str:
    defined = [
        value
        for value in (vars(usages) | vars(watches) | vars(launches) | vars(traces)).values()
        if isinstance(value, Usage)
    ]
    return "\n\n".join(command(usage) for usage in defined if usage.name.startswith("gpu-"))


def settings() -> str:
    rows = [
        (
            f"`{it.name}`",
            {True: "on", False: "off"}.get(it.default, it.default),
            f"Sets {it.what}. {it.details}",
        )
        for it in defaults.SETTINGS
    ]
    return table(["Name", "Default", "Meaning"], rows)


def shell() -> str:
    return table(["Command", "Does"], [(f"`gpudiff {name}`", it.summary) for name, it in COMMANDS.items()])


def function(name: str) -> str:
    value = getattr(gpudiff, name)
    parameters = [it.replace(annotation=it.empty) for it in inspect.signature(value).parameters.values()]
    summary = " ".join((inspect.getdoc(value) or "").split())
    return f"- `{name}{inspect.Signature(parameters)}`\n\n  {summary}"


def python() -> str:
    return "\n".join(function(name) for name in gpudiff.__all__ if inspect.isfunction(getattr(gpudiff, name)))


def dtypes() -> str:
    return ", ".join(f"`{name}`" for name in DTYPES) + "."


PARTS = {part.__name__: part for part in (commands, settings, shell, python, dtypes)}

if __name__ == "__main__":
    page = re.sub(
        r"(<!-- generated: (\w+) -->).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n\n{PARTS[found[2]]()}\n\n{found[3]}",
        PAGE.read_text(),
        flags=re.S,
    )
    if sys.argv[1:] == ["--print"]:
        sys.stdout.write(page)
    else:
        PAGE.write_text(page)
