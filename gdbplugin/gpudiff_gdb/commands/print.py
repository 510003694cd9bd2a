"""`gpu-print`"""

from gpudiff_common.syntax import requests, usages

from ..job import Job
from .output import show


def run(line: str) -> None:
    job = Job()
    words, options = job.parse(usages.PRINT, line)
    operand = requests.read_as(job.operand(words[0]), options)
    show(job.run(requests.job("print", [operand], options)), options)
