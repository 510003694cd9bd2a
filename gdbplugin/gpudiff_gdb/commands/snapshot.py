"""`gpu-snapshot`"""

import tempfile
from contextlib import ExitStack

from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import TakeSnapshot
from gpudiff_common.syntax import requests, usages
from gpudiff_common.syntax.operands import NAME

from .. import snapshots
from ..job import Job
from .output import show


def run(line: str) -> None:
    job = Job()
    (name, word), options = job.parse(usages.SNAPSHOT, line)
    if not NAME.match(name):
        raise Error(
            f"'{name}' cannot name a snapshot. Use letters, digits and underscores. {usages.SNAPSHOT.line}"
        )
    operand = requests.read_as(job.operand(word), options)
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        request = TakeSnapshot(
            operands=(operand,), options=requests.options_of(options), name=name, path=snapshots.path_of(file)
        )
        result = job.run(request)
        on_failure.pop_all()
    if name in snapshots.kept:
        snapshots.kept[name].file.close()
    snapshots.kept[name] = snapshots.Snapshot(file, result.description, result.warnings)
    show(result, options)
