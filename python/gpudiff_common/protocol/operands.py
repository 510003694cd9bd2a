"""The kinds of operand. `syntax` makes them from words, and the plugin resolves those that only it knows."""

from typing import Any, Callable, Iterable, Iterator, List, Optional, Tuple, Type, TypeVar

from .arrays import Description, View

_V = TypeVar("_V", bound=View)


class Operand(View):
    tag_key = "kind"

    def convert(self, kind: Type[_V], **fields: object) -> _V:
        """Another kind of operand, of which the user has said the same."""
        said: Any = {name: getattr(self, name) for name in View.field_types}
        return kind(**{**said, **fields})


class NumberOperand(Operand, tag="number"):
    number: str  # As text, since JSON has no NaN or infinity. A complex one is "RE,IM".


class FileOperand(Operand, tag="file"):
    path: str
    key: Optional[str] = None
    by_magic: bool = False  # Whether its contents, and not its suffix, say which format it has.


class ReferenceOperand(Operand, tag="ref"):
    name: str


class CallOperand(Operand, tag="call"):
    name: str
    arguments: Tuple[Operand, ...]
    # For each argument, its extents as the user wrote them, such as ("m", "k"). --explain names them so.
    extent_words: Tuple[Tuple[str, ...], ...] = ()


class ExpressionOperand(Operand, tag="expression"):
    """Its label is the expression. The plugin makes a ProgramOperand or a NumberOperand of it."""


class SnapshotOperand(Operand, tag="snapshot"):
    """The plugin makes a CopyOperand of it."""

    name: str


class ArgumentOperand(Operand, tag="argument"):
    """A parameter of the launch at this stop. The plugin resolves it."""

    version: str  # "arg", "before" or "good".
    parameter: str  # Its number or its name.
    offset: Optional[int] = None  # In bytes.


class RecordingOperand(Operand, tag="run"):
    """A watch puts the hit's array in its place."""

    path: str


class ProgramOperand(Operand, tag="program"):
    """Memory of the debugged program, which the plugin serves."""

    description: Description


class CopyOperand(Operand, tag="copy"):
    """A file of bytes that gpudiff has copied itself."""

    path: str
    description: Description


class LocalOperand(Operand, tag="array"):
    """Any library's array in this process. It is never sent."""

    value: Any


def walk(operands: Iterable[Operand]) -> Iterator[Operand]:
    """The operands, each followed by the arguments inside it."""
    for operand in operands:
        yield operand
        if isinstance(operand, CallOperand):
            yield from walk(operand.arguments)


def transform(operands: Iterable[Operand], change: Callable[[Operand], Operand]) -> Tuple[Operand, ...]:
    """Applies `change` in the order of walk(), to all but the calls themselves."""
    return tuple(
        it.replace(arguments=transform(it.arguments, change)) if isinstance(it, CallOperand) else change(it)
        for it in operands
    )


def reference_names(operands: Iterable[Operand]) -> List[str]:
    """Of the arrays that they take from a reference, as arguments too."""
    return [operand.name for operand in walk(operands) if isinstance(operand, ReferenceOperand)]
