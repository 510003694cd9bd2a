"""Has `gpudiff trace` search the debugger's program. See gpudiff/cli/trace/for_plugin.py."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
from typing import Any, Mapping

from gpudiff_common.errors import Error

from .. import paths, terminal
from ..program import rerun


def run(options: Mapping[str, Any], folder: str) -> dict[str, Any]:
    """Gives "text", "status" and "plan". Its files stay in the folder."""
    start = rerun.how_to_start()
    look = {"in_colour": terminal.has_colour(), "width": terminal.width()}
    with open(os.path.join(folder, "orders.json"), "w") as file:
        json.dump({"options": options, "look": look, **start._asdict()}, file)
    # Unless it is a terminal, our own input holds the debugger's commands.
    process = subprocess.Popen(
        [paths.own_python(), paths.LAUNCHER, "gpudiff.cli.trace.for_plugin", str(os.getpid()), "1", folder],
        stdin=None if os.isatty(0) else subprocess.DEVNULL,
    )
    while process.returncode is None:
        # The search gets Ctrl-C too, and still tells what it has found.
        with contextlib.suppress(KeyboardInterrupt):
            process.wait()
    try:
        with open(os.path.join(folder, "answer.json")) as file:
            answer: dict[str, Any] = json.load(file)
    except (OSError, ValueError):
        raise Error(
            f"the search ended early, with status {process.returncode}. See its output above."
        ) from None
    if "error" in answer:
        raise Error(answer["error"])
    return answer
