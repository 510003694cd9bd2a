import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import tools

PROGRAMS = Path(__file__).with_name("programs")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Also outside any launcher that runs the tests themselves."""
    monkeypatch.chdir(tmp_path)
    for name in ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID", "GPUDIFF_DEBUGGER"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def steps():
    return tools.host_program(PROGRAMS / "steps.cpp", "-ldl")


@pytest.fixture(scope="session")
def shell():
    def run(*words, launcher=(), **options):
        command = [*launcher, sys.executable, "-m", "gpudiff", *map(str, words)]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, **options
        )
        print(done.stdout, done.stderr)
        # The checks and torchrun may have tracebacks of their own.
        assert not re.search(r'/gpudiff(_gdb)?/[\w/]+\.py", line|bug in gpudiff', done.stdout + done.stderr)
        return done

    return run


@pytest.fixture
def checked(shell, gdb, steps):
    def run(checks, arguments, *options, **more):
        Path("checks.gdb").write_text(checks + "\n")
        words = arguments.split() if isinstance(arguments, str) else arguments
        return shell("run", "--debugger", gdb, "-x", "checks.gdb", *options, "--", steps, *words, **more)

    return run
