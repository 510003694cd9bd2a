import pytest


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
