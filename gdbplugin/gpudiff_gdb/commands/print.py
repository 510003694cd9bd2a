"""`gpu-print`"""

from gpudiff_common.protocol.jobs import Print
from gpudiff_common.syntax import requests, usages

from ..job import Job
from .output import show


def run(line: str) -> None:
    job = Job()
    words, options = job.parse(usages.PRINT, line)
    operand = requests.read_as(job.operand(words[0]), options)
    show(job.run(Print(operands=(operand,), options=requests.options_of(options))), options)
