import functools
import os
import shutil
import tempfile

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from gpudiff import Error, _core
from support import planted, tools
from support.turns import turn

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
NO_GPU = "needs a GPU"


@functools.cache
def has_gpu():
    try:
        return bool(_core.gpus())
    except Error:
        return False


def pytest_collection_modifyitems(items):
    if not has_gpu():
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason=NO_GPU))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with turn(tools.BUILT, alone=has_gpu() and item.get_closest_marker("alone") is not None):
        return (yield)


def pytest_terminal_summary(terminalreporter):
    skipped = [
        report for report in terminalreporter.stats.get("skipped", []) if NO_GPU in str(report.longrepr)
    ]
    terminalreporter.write_line(f"{len(skipped)} tests were skipped for want of a GPU")


@pytest.fixture(scope="session", autouse=True)
def private_sockets():
    """Keeps the tests away from the sockets of whoever runs them, and from their active environment."""
    directory = tempfile.mkdtemp(prefix="gpudiff-test-")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUDIFF_SOCKET_DIR", directory)
        patch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        for name in ("GPUDIFF_REFERENCE", "VIRTUAL_ENV", "CONDA_PREFIX", "DEBUGINFOD_URLS"):
            patch.delenv(name, raising=False)
        yield directory
    shutil.rmtree(directory)


@pytest.fixture(scope="session", params=["gdb", "cuda-gdb"])
def any_debugger(request):
    return tools.need_debugger(request.param)


@pytest.fixture(scope="session")
def gdb():
    return tools.need_debugger("gdb")


@pytest.fixture(scope="session")
def cuda_debugger():
    return tools.need_debugger("cuda-gdb")


@pytest.fixture(scope="session")
def good(tmp_path_factory):
    """The file that the planted data should have been."""
    path = tmp_path_factory.mktemp("data") / "good.npy"
    np.save(path, planted.ramp())
    return path


@pytest.fixture(scope="session")
def double():
    """The environment in which the engine and references load the driver double too."""
    search = [str(tools.driver_double()), os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, search))}


@pytest.fixture(scope="session")
def double_debugger(any_debugger):
    if has_gpu() and any_debugger.endswith("cuda-gdb"):
        pytest.skip("where there is a real driver, cuda-gdb cannot take the double for it")
    return any_debugger


@pytest.fixture(scope="session")
def once():
    """Calls a function once for each key, and repeats its failure for the cases that follow."""
    outcomes = {}

    def call(key, function):
        if key not in outcomes:
            try:
                outcomes[key] = function()
            except AssertionError as failure:
                outcomes[key] = failure
        if isinstance(outcomes[key], AssertionError):
            pytest.fail(str(outcomes[key]), pytrace=False)
        return outcomes[key]

    return call
