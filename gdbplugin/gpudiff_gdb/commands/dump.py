"""`gpu-dump`"""

from __future__ import annotations

import re

from gpudiff_common.protocol.jobs import Dump
from gpudiff_common.protocol.operands import (
    CallOperand,
    FileOperand,
    Operand,
    ReferenceOperand,
    SnapshotOperand,
)
from gpudiff_common.syntax import requests, usages
from gpudiff_common.syntax.paths import absolute_path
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
        names.append(unquote(named[1]) if named else _name_of(operand))
        operands.append(operand)
    request = Dump(
        operands=tuple(operands),
        options=requests.options_of(options),
        names=tuple(names),
        path=absolute_path(unquote(words[-1])),
    )
    show(job.run(request), options)


def _name_of(operand: Operand) -> str:
    if isinstance(operand, (ReferenceOperand, CallOperand, SnapshotOperand)):
        return operand.name
    return operand.key if isinstance(operand, FileOperand) and operand.key else operand.label
