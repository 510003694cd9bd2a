from pathlib import Path

import numpy as np
import pytest

from support import tools
from support.debugger import debug

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("ramp.npy", np.arange(1024, dtype=np.float32))


@pytest.fixture(scope="session")
def steps():
    return tools.double_program(PROGRAMS / "steps.cpp")


@pytest.fixture
def on_double(gdb, steps, double):
    def run(arguments, *commands, debugger=gdb, env=None):
        environment = double | {"DOUBLE_QUICK": "1"} | (env or {})
        return debug(debugger, steps, commands, arguments=arguments.split(), env=environment)

    return run
