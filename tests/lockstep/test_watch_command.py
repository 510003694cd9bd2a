"""`gpu-watch` against gpudiff.check, with no edit to the program."""

import sys

from support import tools
from support.debugger import debug

SCRIPT = """
import gpudiff, numpy as np
for step in (1, 2, 3, 4):
    print(gpudiff.check(u=np.full(4, step), v=np.full(4, -step)).to_json(), flush=True)
"""


def test_two_watches_stop_at_the_faulty_step_and_stay_in_step(stage, any_debugger):
    other = stage.start(sys.executable, "-c", SCRIPT)
    line = tools.line_of("lockstep_watched.cpp", "WATCHED")
    watches = [f"gpu-watch {line} {name} ref:{name}" for name in "uv"]
    commands = [*watches, "run", "print step", "continue"]
    session = debug(any_debugger, tools.host_program("lockstep_watched.cpp"), commands, env=stage.env)
    assert "MISMATCH  1 of 4" in session["run"] and session.value("print step") == "3"
    session.assert_unharmed()
    lines = other.end()
    assert [line["match"] for line in lines] == [True, True, False, True]
    assert lines[2]["arrays"]["u"]["first"] == [{"index": [2], "actual": 99, "expected": 3}]
