"""The search on behalf of `gpu-trace`. It reads orders.json in a folder, and writes answer.json."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from gpudiff.cli.trace import command, wording
from gpudiff_common.errors import Error
from gpudiff_common.protocol.options import Options


def main(arguments: list[str], ready: Callable[[], None]) -> None:
    folder = Path(arguments[0])
    orders = json.loads((folder / "orders.json").read_text())
    options = orders["options"]
    os.set_inheritable(1, True)
    os.environ.clear()
    os.environ.update(orders["environment"])
    try:
        os.chdir(orders["directory"])
        results, plan = command.search(
            orders["command"], options | {"debug": True}, folder, Options(**orders["look"])
        )
        text = (
            json.dumps(command.as_json(results))
            if "json" in options
            else wording.as_text(results, "gpu-trace")
        )
        answer = {"text": text, "plan": plan, "status": results.status}
    except (Error, OSError, KeyboardInterrupt) as error:
        answer = {"error": str(error) or "interrupted"}
    (folder / "answer.json").write_text(json.dumps(answer))
