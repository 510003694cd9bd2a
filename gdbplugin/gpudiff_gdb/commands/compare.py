"""`gpu-compare`"""

from __future__ import annotations

from gpudiff_common.syntax import requests, usages

from .. import terminal
from ..blame import suspects
from ..job import Job
from ..variables import set_variables
from .output import show


def run(line: str) -> None:
    result = None
    try:
        job = Job()
        words, options = job.parse(usages.COMPARE, line)
        result = job.run(requests.comparison([job.operand(word) for word in words], options, job.operand))
    finally:
        # Not before: the operands may use them.
        set_variables(result)
    show(result, options)
    if not options.get("json") and (hint := suspects.hint()):
        terminal.write(hint + "\n")
