"""`gpu-dump`"""

from __future__ import annotations

import re

from gpudiff_common.syntax import requests, usages
from gpudiff_common.syntax.operands import absolute_path
from gpudiff_common.syntax.words import unquote

from ..job import Job
from .output import show

_NAMED = re.compile(r"""([\w.-]+|"[^"]+")=(?!=)(.+)$""", re.S)


def run(line: str) -> None:
    job = Job()
    words, options = job.parse(usages.DUMP, line)
    names, operands = [], []
    for word in words[:-1]:
        named = _NAMED.match(word)
        operand = requests.read_as(job.operand(named[2] if named else word), options)
        names.append(
            unquote(named[1]) if named else operand.get("name") or operand.get("key") or operand["label"]
        )
        operands.append(operand)
    request = {
        **requests.job("dump", operands, options),
        "names": names,
        "path": absolute_path(unquote(words[-1])),
    }
    show(job.run(request), options)
