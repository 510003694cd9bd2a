"""`gpu-print`"""

from ..job import Job
from ..syntax import requests, usages
from .output import show


def run(line: str) -> None:
    job = Job()
    words, options = job.parse(usages.PRINT, line)
    operand = requests.read_as(job.operand(words[0]), options)
    show(job.run(requests.job("print", [operand], options)), options)
