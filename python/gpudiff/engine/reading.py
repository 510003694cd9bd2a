"""Streams the bytes of an operand."""

from collections.abc import Callable, Generator

from gpudiff import _core


def pieces(start: Callable[[], _core.Reader]) -> Generator[memoryview, None, None]:
    """Opens the operand at the first piece and lets it go after the last. Each is valid until the next."""
    reader = start()
    while piece := reader.next():
        yield piece
