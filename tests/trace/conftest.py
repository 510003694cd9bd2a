import shlex

import pytest

from support import tools, tracing


@pytest.fixture(scope="session")
def scripted():
    return tools.double_program(tracing.PROGRAMS / "scripted.cpp", f"-I{tools.PROGRAMS}")


@pytest.fixture
def trace(scripted):
    """Traces these steps of scripted.cpp. `good` is the steps of the good run."""

    def run(steps, *options, good=None, **more):
        if good:
            options = (*options, "--good", shlex.join([str(scripted), *good.split()]))
        return tracing.trace([scripted, *steps.split()], *options, **more)

    return run
