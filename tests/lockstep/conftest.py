import pytest

from support import lockstep, tools


@pytest.fixture
def stage():
    with lockstep.Stage() as stage:
        yield stage


@pytest.fixture(scope="session")
def program():
    return tools.host_program("lockstep.cpp", "-std=c++17", "-Wall", "-Wextra", "-Werror", *lockstep.flags())
