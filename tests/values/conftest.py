import pytest

from values import harness


def _debugger(name):
    return harness.find_debugger(name) or pytest.skip(f"needs {name} with Python")


@pytest.fixture(scope="session", params=["gdb", "cuda-gdb"])
def any_debugger(request):
    return _debugger(request.param)


@pytest.fixture(scope="session")
def cuda_debugger():
    return _debugger("cuda-gdb")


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
