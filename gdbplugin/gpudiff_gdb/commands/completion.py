"""Tab completion: options, dtypes, paths, keys in files, and `ref:` and `snap:` names."""

from __future__ import annotations

import contextlib
import glob
import os
import re

import gdb

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import ListKeys
from gpudiff_common.protocol.peers import ListNames
from gpudiff_common.syntax.options import Usage
from gpudiff_common.syntax.paths import absolute_path, is_file_name, split_key


def complete(usage: Usage, text: str, word: str | None) -> list[str] | int:
    *before, last = re.split(r"[\s(,=]+", text)
    candidates = _candidates(usage, before[-1] if before else "", last)
    if candidates is None:
        is_location = usage.operands.startswith("LOCATION") and not before
        return gdb.COMPLETE_LOCATION if is_location else gdb.COMPLETE_EXPRESSION
    # gdb replaces only its own idea of the last word, which starts after a colon, a dot or a slash.
    kept = len(last) - len(word or "")
    return [candidate[max(kept, 0) :] for candidate in candidates if candidate.startswith(last)]


def _candidates(usage: Usage, previous: str, last: str) -> list[str] | None:
    option = next((option for option in usage.options if option.name == previous and option.metavar), None)
    if option and option.metavar != "OPERAND":
        return _paths(last) if option.metavar.startswith(("FILE", "PATH", "DIR")) else list(option.choices)
    if last.startswith("-"):
        return [option.name for option in usage.options]
    with contextlib.suppress(Error):
        return _prefixed(last) or (_paths(last) if usage.passes_on or _is_path(last) else None)
    return []


def _prefixed(last: str) -> list[str]:
    from .. import engine, references, snapshots

    if last.startswith("ref:"):
        return [f"ref:{name}" for name in references.ask(ListNames(), 0.5).names]
    if last.startswith("snap:"):
        return [f"snap:{name}" for name in snapshots.kept]
    if last.startswith(("file:", "run:")):
        prefix, _, path = last.partition(":")
        return [f"{prefix}:{found}" for found in _paths(path)]
    path, key = split_key(last)
    if key is not None:
        return [f"{path}:{key}" for key in engine.run(ListKeys(path=absolute_path(path))).keys]
    return []


def _is_path(last: str) -> bool:
    return "/" in last or (bool(last) and any(map(is_file_name, _paths(last))))


def _paths(start: str) -> list[str]:
    expanded = os.path.expanduser(start)
    found = [
        start + path[len(expanded) :] + "/" * os.path.isdir(path)
        for path in glob.glob(glob.escape(expanded) + "*")
    ]
    # gdb ends a lone candidate with a space, which would cut the path short at a folder.
    return (_paths(found[0]) or found) if len(found) == 1 and found[0].endswith("/") else found
