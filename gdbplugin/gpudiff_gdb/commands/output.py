"""Shows a result in the form that was asked for."""

from __future__ import annotations

from typing import Any

from gpudiff_common.protocol.jobs import Output

from .. import terminal


def show(output: Output, options: dict[str, Any]) -> None:
    terminal.write((output.json_line() if options.get("json") else output.text) + "\n")
