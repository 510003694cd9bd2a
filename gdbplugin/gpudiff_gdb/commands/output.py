"""Shows a result in the form that was asked for."""

from __future__ import annotations

from typing import Any

from .. import terminal


def show(result: dict[str, Any], options: dict[str, Any]) -> None:
    terminal.write(result["json" if options.get("json") else "text"] + "\n")
