"""The example in examples/stencil, built for the host and for a GPU."""

import json
import zlib
from pathlib import Path

import pytest

from support import tools
from support.debugger import debug

EXAMPLE = tools.ROOT / "examples" / "stencil"
SOURCE = EXAMPLE / "stencil.cu"
# Makes an edit to the example rebuild the file that includes it.
STATE = zlib.crc32(SOURCE.read_bytes())
FAULT = [37, 21]


@pytest.fixture(params=["host", pytest.param("device", marks=pytest.mark.gpu)])
def build(request):
    """The program, and the route that its plate should take."""
    if request.param == "device":
        return tools.cuda_program(SOURCE, "-G"), "ipc"
    includer = Path(__file__).with_name("programs") / "stencil.cpp"
    return tools.host_program(includer, f"-I{EXAMPLE}", f"-DSTATE={STATE}"), "debugger"


def assert_shows_the_fault(stop, route):
    (report,) = stop["reports"]
    assert (report["mismatches"], report["first"][0]["index"]) == (1, FAULT)
    assert report["routes"]["actual"] == route


def test_a_good_run_never_stops_and_a_fault_stops_at_its_step(build, cuda_debugger, shell):
    program, route = build

    def run(checks, *arguments):
        done = shell(
            "run", "--debugger", cuda_debugger, "--json", "-x", EXAMPLE / checks, "--", program, *arguments
        )
        return done.returncode, json.loads(done.stdout)["watches"][0]

    assert run("record.gdb", 30)[0] == 0
    status, watch = run("check.gdb", 30)
    assert (status, watch["matches"]) == (0, 30)
    status, watch = run("check.gdb", 30, 17)
    stop = watch["first_mismatch"]
    assert (status, watch["hits"], stop["hit"], stop["last_match"]) == (1, 17, 17, 16)
    assert_shows_the_fault(stop, route)


def test_a_watch_inside_the_kernel(build, cuda_debugger):
    """It looks at the kernel's input, which is complete, so it sees the fault one step later."""
    program, route = build
    watch = f"gpu-watch {tools.line_of(SOURCE, 'The heater')} from@(n,n)"
    out = debug(
        cuda_debugger,
        program,
        [
            *(f"{watch} --record inputs", "run 6", "delete", f"{watch} run:inputs --json", "run 6 3"),
            *("print row", "print column", "delete", "continue"),
        ],
        timeout=300,
    )
    assert "6 hits, 6 recorded" in out["run 6"]
    stop = out.json("run 6 3")
    assert (stop["status"], stop["hit"], stop["last_match"]) == ("mismatch", 4, 3), stop["text"]
    assert_shows_the_fault(stop, route)
    assert out.value("print row") == out.value("print column") == "32"
    assert "exited normally" in out["continue"]
