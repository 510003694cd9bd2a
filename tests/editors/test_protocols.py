"""MI and DAP, which VS Code, CLion and Nsight speak."""

import json

import pytest

from support import tools
from support.planted import assert_finds_planted
from support.protocols import Dap, Mi


@pytest.fixture(params=[Mi, Dap])
def editor(request, any_debugger):
    with request.param(any_debugger, tools.host_program("host.cpp")) as client:
        yield client


def test_a_watch_stops_like_a_breakpoint_and_reports_and_errors_arrive_whole(editor, good, tmp_path):
    assert editor.type(f"gpu-watch stop_here global {good}")[1]
    at_stop, is_breakpoint = editor.run()
    assert is_breakpoint

    report, succeeded = editor.type(f"gpu-compare global {good}")
    assert succeeded and report.startswith("MISMATCH") and report.endswith(" ms\n")
    assert all(line in at_stop for line in report.splitlines()[:-1])
    assert_finds_planted(json.loads(editor.type(f"gpu-compare global {good} --json")[0]))
    assert editor.type("output $gpu_mismatches") == ("3", True)

    # Slow enough that a terminal would show progress.
    script = tmp_path / "reference.py"
    script.write_text(
        "import time\ndef f(x):\n    print('last words')\n    time.sleep(1.3)\n    return 1 / 0\n"
    )
    assert editor.type(f"gpu-reference {script}") == ("ref:f(...)  function\n", True)
    error, succeeded = editor.type("gpu-compare global ref:f(global)")
    assert not succeeded
    assert all(part in error for part in ("last words", "Traceback", "ZeroDivisionError: division by zero"))
    assert not set(at_stop + report + error) & set("\x1b\r")
