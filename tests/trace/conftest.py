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
        results = tracing.trace([scripted, *steps.split()], *options, **more)
        # The double runs no kernel of ours.
        return results | {"warnings": [it for it in results.get("warnings", ()) if "no kernels" not in it]}

    return run
