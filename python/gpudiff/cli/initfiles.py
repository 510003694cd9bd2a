"""Adds and removes the one line that loads gpudiff in the debuggers' init files."""

import os
import shutil
import tempfile
from pathlib import Path

from gpudiff_common.errors import Error

_MARK = b"  # added by `gpudiff install`"
# What uninstall must undo besides the line.
_CREATED = b", which made this file"
_NEWLINE = b", with the line break before it"


def loader() -> Path:
    return Path(__file__).resolve().parents[2] / "gpudiff_gdb" / "loader.py"


def _candidates() -> tuple[Path, Path, Path]:
    home = Path.home()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    return config / "gdb" / "gdbinit", home / ".gdbinit", home / ".cuda-gdbinit"


def files_read() -> list[Path]:
    """gdb reads only the first of its two that exists, and cuda-gdb has its own."""
    modern, classic, cuda = _candidates()
    return [modern if modern.exists() else classic, cuda]


def _line() -> bytes:
    # One line of Python rather than `source`, so that gdb still starts cleanly once gpudiff has been removed.
    path = ascii(str(loader()))
    return f"python import os; os.path.exists({path}) and gdb.execute('source ' + {path})".encode() + _MARK


def _without_line(text: bytes) -> bytes | None:
    """None if nothing would be left of a file that install() made."""
    kept, made = b"", False
    lines = text.splitlines(keepends=True)
    for number, line in enumerate(lines, 1):
        if _MARK not in line:
            kept += line
        elif _NEWLINE in line and number == len(lines):
            kept = kept.removesuffix(b"\n")
        else:
            made = made or _CREATED in line
    return None if made and not kept else kept


def _with_line(text: bytes | None) -> bytes:
    if text is None:
        return _line() + _CREATED + b"\n"
    if _MARK in text:
        # In place: the user's own lines after it may use our commands.
        before, _, after = text.partition(_MARK)
        note, newline, rest = after.partition(b"\n")
        return before[: before.rfind(b"\n") + 1] + _line() + note + newline + (_without_line(rest) or b"")
    if text and not text.endswith(b"\n"):
        return text + b"\n" + _line() + _NEWLINE + b"\n"
    return text + _line() + b"\n"


def _replace(path: Path, text: bytes | None) -> None:
    target = path.resolve()  # A link into a dotfiles repository stays a link.
    if text is None:
        target.unlink()
    elif not target.exists():
        target.write_bytes(text)
    else:
        with tempfile.TemporaryDirectory(dir=target.parent) as directory:
            draft = Path(directory, target.name)
            draft.write_bytes(text)
            shutil.copymode(target, draft)
            draft.replace(target)


def _edit(path: Path, install: bool) -> bool:
    try:
        before = path.read_bytes() if path.exists() else None
        after = _with_line(before) if install else before and _without_line(before)
        if after != before:
            _replace(path, after)
    except OSError as error:
        raise Error(
            f"cannot change {path}: {error.strerror}. To do it by hand, the line is: source {loader()}"
        ) from None
    return after != before


def install() -> list[str]:
    return [
        f"{'Added gpudiff to' if _edit(path, True) else 'gpudiff is already in'} {path}"
        for path in files_read()
    ]


def uninstall() -> list[str]:
    changed = [f"Removed gpudiff from {path}" for path in _candidates() if _edit(path, False)]
    return changed or ["gpudiff is in no init file"]


def has_line(path: Path) -> bool:
    """Whether this or any other installation has added its line."""
    return os.access(path, os.R_OK) and path.is_file() and _MARK in path.read_bytes()
