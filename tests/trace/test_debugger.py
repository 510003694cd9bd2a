"""`gpu-trace` and `--debug`, on the driver double."""

import os
import shlex

import pytest

from support import tracing
from support.debugger import debug
from support.tools import line_of

GOOD = "upload:a first:b:a second:c:b third:d:c"
BAD = "upload:a first/rounding:b:a second/bug:c:b third:d:c"


@pytest.fixture
def session(gdb, scripted, double):
    def run(steps, *commands):
        return debug(gdb, scripted, commands, arguments=steps.split(), env=double | {"DOUBLE_QUICK": "1"})

    return run


def test_it_stops_after_the_guilty_launch_with_its_operands(session, scripted):
    shown = session(
        BAD,
        "gpu-compare good:0@4 0",
        f"gpu-trace --good '{scripted} {GOOD}'",
        "gpu-compare arg:0 good:0 --exact --json",
        "gpu-compare arg:0+400@8 good:0+400 --exact --json",
        "gpu-compare before:0@1024 0 --json",
        "gpu-compare good:0@2000 0",
        "gpu-compare good:2 0",
        "gpu-break third",
        "continue",
        "gpu-compare arg:0 good:0",
        "continue",
    )
    assert "known only after `gpu-trace --good`" in shown[0]
    assert "Stopped after launch 2" in shown[1]
    assert line_of(tracing.PROGRAMS / "scripted.cpp", "// the launch") in shown[1].partition("Stopped")[2]
    # The rounding of the launch before it was undone, as in the search.
    assert [it["index"] for it in shown.json(2)["first"]] == [[77]]
    assert shown.json(3)["match"] and shown.json(4)["match"]
    assert "the good run's buffer" in shown[5] and "not a pointer" in shown[6]
    assert "kept only for launch 2" in shown[9] and "exited normally" in shown[10]


def test_a_clean_search_leaves_no_stop_and_the_users_breakpoints_do_not_interfere(session):
    assert "nothing found" in session(GOOD, "gpu-trace --nan")[0]
    shown = session(
        f"{GOOD} root:e:d", "break main", "run", "gpu-trace --nan --json", "gpu-launches 1", "run"
    )
    assert shown.json(2)["findings"][0]["launch"]["number"] == 4 and "root" in shown[3]
    assert "Breakpoint 1, main" in shown[4]


def test_debug_goes_on_in_the_debugger(gdb, scripted, double, tmp_path):
    environment = os.environ | double | {"GPUDIFF_DEBUGGER": gdb, "HOME": str(tmp_path)}
    good = shlex.join([str(scripted), *GOOD.split()])
    with open(tmp_path / "commands", "w+") as commands:
        print("gpu-compare arg:0 good:0 --json", file=commands, flush=True)
        commands.seek(0)
        done = tracing.run(
            [scripted, *BAD.split()], "--good", good, "--debug", env=environment, stdin=commands
        )
    assert done.returncode == 1 and "Stopped after launch 2" in done.stdout
    assert '"mismatches": 1,' in done.stdout.replace('":1', '": 1')
