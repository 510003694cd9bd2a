"""What the tests of `gpu-blame` on a GPU share."""

import pytest

from gpudiff_gdb.blame import toolkit
from support.debugger import debug

BUILDS = {"optimised": ("-O3", "-lineinfo"), "debug": ("-G",)}
AT_FINISHED = ("tbreak finished", "run", "up-silently")
WHERE = "cuda block thread"


def need_sanitizer():
    return toolkit.sanitizer_library() or pytest.skip("needs NVIDIA's Sanitizer API")


def blame(debugger, program, name, *commands):
    return debug(debugger, program, [*AT_FINISHED, *commands], arguments=[name])


def focus_of(writer):
    """As cuda-gdb prints it."""
    block, thread = (",".join(map(str, writer[key])) for key in ("block", "thread"))
    return f"block ({block}), thread ({thread})"


def assert_stopped_in_last_writer(session, command):
    """The session must also have WHERE and `frame`."""
    report = session.json(command)
    assert report["stopped"] == len(report["writers"]), session.text
    assert focus_of(report["writers"][-1]) in session[WHERE]
    assert report["writers"][-1]["source"] in session["frame"]
