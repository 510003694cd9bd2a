"""`gpu-print`"""

from ..job import Job
from ..syntax import requests, usages
from .output import show


def run(line: str) -> None:
    job = Job()
    words, options = job.parse(usages.PRINT, line)
    show(job.run(requests.job("print", [requests.read_as(job.operand(words[0]), options)], options)), options)
