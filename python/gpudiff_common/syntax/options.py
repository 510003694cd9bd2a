"""One definition gives a command its parser, its help and its completion."""

from __future__ import annotations

from typing import Any, Callable, Iterable, NamedTuple, Sequence

from ..errors import Error

# Turns an option's text into its value. It gets the evaluator of extents too.
Reader = Callable[[str, Callable[[str], int]], Any]


class Option(NamedTuple):
    name: str
    summary: str
    metavar: str = ""  # Empty for a switch.
    read: Reader | None = None
    choices: Sequence[str] = ()  # For completion.

    @property
    def key(self) -> str:
        return self.name[2:].replace("-", "_")


class Parsed(NamedTuple):
    words: list[str]
    options: dict[str, Any]


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence to add to an error, or nothing."""
    import difflib

    matches = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean {matches[0]}?" if matches else ""


class Usage(NamedTuple):
    name: str
    summary: str
    operands: str
    least: int
    most: int | None
    options: Sequence[Option] = ()
    details: str = ""
    # The words after the first operand are someone else's.
    passes_on: bool = False

    @property
    def line(self) -> str:
        parts = ["Usage:", self.name, "[OPTIONS]" if self.options else "", self.operands]
        return " ".join(filter(None, parts))

    def help(self) -> str:
        rows = [f"  {option.name + ' ' + option.metavar:<22}{option.summary}" for option in self.options]
        parts = [f"{self.summary}\n{self.line}", "\n".join(rows), self.details]
        return "\n\n".join(filter(None, parts))

    def parse(self, words: Sequence[str], evaluate: Callable[[str], int], quoted: bool = True) -> Parsed:
        parsed = Parsed([], {})
        rest = iter(words)
        for word in rest:
            if word in ("-h", "--help"):
                return Parsed([], {"help": True})
            if word == "--":
                parsed.words.extend(rest)
            elif word.startswith("--"):
                self._take_option(word, rest, evaluate, quoted, parsed.options)
            else:
                parsed.words.append(word)
                parsed.words.extend(rest if self.passes_on else ())
        count = len(parsed.words)
        if count < self.least:
            raise Error(f"an operand is missing. {self.line}")
        if self.most is not None and count > self.most:
            hint = self._cause_of_surplus(parsed.words)
            raise Error(f"too many operands: {', '.join(parsed.words)}.{hint} {self.line}")
        return parsed

    def _cause_of_surplus(self, words: list[str]) -> str:
        for option in self.options:
            if option.name[1:] in words:
                return f" An option has two dashes: {option.name}."
        if any(word.startswith("@") or word.endswith("@") for word in words):
            return " Write POINTER@COUNT with no spaces."
        return " Put an expression with spaces in parentheses." if self.most else ""

    def _take_option(
        self,
        word: str,
        rest: Iterable[str],
        evaluate: Callable[[str], int],
        quoted: bool,
        options: dict[str, Any],
    ) -> None:
        from .words import unquote

        name, equals, attached = word.partition("=")
        known = {option.name: option for option in self.options}
        option = known.get(name)
        if option is None:
            raise Error(f"unknown option {name}.{nearest(name, known)} `{self.name} --help` lists them.")
        if not option.metavar:
            if equals:
                raise Error(f"{name} takes no value.")
            options[option.key] = True
            return
        text = attached if equals else next(iter(rest), "")
        if not text or (not equals and text in known):
            raise Error(f"{name} needs a value: {name} {option.metavar}")
        text = unquote(text) if quoted else text
        try:
            options[option.key] = option.read(text, evaluate) if option.read else text
        except ValueError as fault:
            raise Error(f"{name} takes {fault}, not '{text}'.") from None
