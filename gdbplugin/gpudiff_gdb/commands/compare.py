"""`gpu-compare`"""

from __future__ import annotations

import gdb

from ..bridge import Head
from ..job import Job
from ..syntax import requests, usages
from .output import show


def set_variables(result: Head | None) -> None:
    gdb.set_convenience_variable("gpu_mismatches", result["mismatches"] if result else None)
    gdb.set_convenience_variable("gpu_first", result["first"] if result else None)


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
