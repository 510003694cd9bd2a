"""Launches on a real GPU, in programs as they are released."""

import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from gpudiff.cli.initfiles import loader
from support import tools
from support.debugger import debug

pytestmark = pytest.mark.gpu
PROGRAMS = Path(__file__).with_name("programs")
REFERENCE = """
import numpy as np
def times(x, factor): return x * factor
def square(x): return x * x
def relu(x): return np.maximum(x, 0)
def add(rows, bias): return rows + bias
"""
LOAD = "gpu-reference ref.py"
IN_PLACE = "gpu-compare arg:0@arg:2 ref:times(before:0@arg:2, arg:1) --json"


@pytest.fixture(autouse=True)
def references(own_folder):
    Path("ref.py").write_text(REFERENCE)
    np.save("twice.npy", 2 * np.load("ramp.npy"))


def built(*flags):
    return tools.cuda_program(PROGRAMS / "release.cu", "-lcublas", *flags)


@pytest.fixture(scope="session")
def stripped():
    return built("-O3", "-Xlinker=-s")


def wrong_at(report):
    assert report["mismatches"] == len(report["first"])
    return [it["index"] for it in report["first"]]


def assert_quiet(session):
    """cuda-gdb warns of each call that fails. The CUDA runtime itself makes some before it has a context."""
    warnings = re.findall("Cuda (?:API|Driver) error.*", session.text, re.I)
    assert not [it for it in warnings if not re.search("No CUDA context is current|INVALID_CONTEXT", it)]
    session.assert_unharmed()


def test_a_stripped_program(any_debugger, stripped):
    commands = [
        LOAD,
        "gpu-watch --after twice arg:0@arg:2 twice.npy",
        "gpu-break scale",
        "gpu-break narrow",
        "run",
        "continue",
        IN_PLACE,
        "gpu-buffers",
        "continue",
        "gpu-compare arg:0+16@256 arg:0+8@256 --dtype bf16 --ref-dtype float32 --json",
        "continue",
    ]
    session = debug(any_debugger, stripped, commands, arguments=["kernels"])
    assert "mismatch at hit 3; the last match was hit 2" in session["run"] and "[500]" in session["run"]
    assert wrong_at(session.json(IN_PLACE)) == [[1023]]
    assert session.json(9)["match"] and "5 hits, 4 matches, 1 mismatch" in session[10]
    assert_quiet(session)


def test_watches_outlive_a_reset(any_debugger, stripped):
    watch = "gpu-watch --after twice arg:1@arg:2 before:1"
    session = debug(any_debugger, stripped, [watch, "run"], arguments=["reset"])
    assert "10 hits, 10 matches" in session["run"]
    assert_quiet(session)


def test_a_kernel_that_waits_for_the_host(any_debugger, stripped):
    commands = ["set gpu-compare timeout 1", "gpu-break spin", "run", "continue"]
    session = debug(any_debugger, stripped, commands, arguments=["waiting"])
    assert "did not finish within 1 s" in session["run"]
    assert_quiet(session)


def test_a_recording_under_gpudiff_run(any_debugger, stripped):
    def run(check):
        Path("checks.gdb").write_text(f"gpu-watch --after twice {check}\n")
        command = [sys.executable, "-m", "gpudiff", "run", "--debugger", any_debugger, "-x", "checks.gdb"]
        return tools.run(*command, "--", stripped, "kernels")

    assert "5 hits, 5 recorded" in run("arg:0@arg:2 --record good")
    assert "5 hits, 5 matches" in run("arg:0@arg:2 run:good")


def test_graphs(any_debugger, stripped):
    commands = [
        LOAD,
        "gpu-watch --after twice arg:0@arg:2 twice.npy --keep-going",
        "gpu-break scale --call 4",
        "run",
        IN_PLACE,
        "gpu-launches --json",
        "continue",
        "run allocating",
    ]
    session = debug(any_debugger, stripped, commands, arguments=["graph"])
    assert wrong_at(session.json(IN_PLACE)) == [[1023]]
    launches = session.json(5)["launches"]
    assert len(launches) == 6 and all(it["in_graph"] for it in launches)
    assert launches[-1]["arguments"][1]["value"] == 4
    assert "2 hits, 0 matches, 2 mismatches" in session["continue"]
    assert "a graph was run whole" in session["run allocating"]
    assert_quiet(session)


# Scenarios of unusual.cu, with the hits of a watch on `add`, or why it cannot check them.
FOLLOWED = {"reset": 20, "two_streams": 8, "pinned_copies": 2, "attributes": 6, "updates": 5, "modules": 1}
NOT_FOLLOWED = {
    "capturing_thread": "the graph capture that is under way",
    "conditional": "it has a conditional node",
    "pageable_copies": "copies pageable memory",
    "lowered_limit": "limit on shared memory",
    "device_update": "updated from the device",
}
WATCH_ADD = "gpu-watch --after add before:0@4 --finite"


@pytest.fixture(scope="session")
def unusual():
    return tools.cuda_program(PROGRAMS / "unusual.cu", "-O2")


def test_unusual_programs_with_nothing_armed(any_debugger, unusual):
    assert_quiet(debug(any_debugger, unusual, ["run"], arguments=[*FOLLOWED, *NOT_FOLLOWED]))


def test_unusual_programs_are_watched(any_debugger, unusual):
    session = debug(any_debugger, unusual, [WATCH_ADD, "run"], arguments=list(FOLLOWED))
    hits = sum(FOLLOWED.values())
    assert f"{hits} hits, {hits} matches" in session["run"]
    assert_quiet(session)


def test_what_cannot_be_watched_is_pointed_out(any_debugger, unusual):
    session = debug(
        any_debugger, unusual, [WATCH_ADD, "run", *["continue"] * 4], arguments=list(NOT_FOLLOWED)
    )
    assert not [reason for reason in NOT_FOLLOWED.values() if reason not in session.text]
    assert_quiet(session)


def test_no_room_for_before_is_an_error(gdb, unusual):
    commands = ["gpu-break add", "run", "gpu-print before:0@4", "gpu-print arg:0@4", "continue"]
    session = debug(gdb, unusual, commands, arguments=["as_large_as_the_gpu"])
    assert "no room to keep before:0" in session[2] and "float32 (4,)" in session[3]
    session.assert_unharmed()


def test_bad_input(any_debugger, stripped):
    commands = ["gpu-break twcie", "gpu-break twice --call 1", "run", "gpu-print arg:9", "continue"]
    session = debug(any_debugger, stripped, commands, arguments=["kernels"])
    assert "twice has 4 parameters" in session[3] and "arg:2  int = 1024" in session[3]
    assert "no kernel matches twcie. The nearest that ran: twice" in session["continue"]
    assert_quiet(session)


def test_inside_a_kernel_and_at_a_fault(cuda_debugger, stripped):
    commands = [
        "gpu-break twice --call 4 --inside",
        "run",
        "gpu-compare before:0@arg:2 twice.npy --json",
        "gpu-compare arg:3 4 --json",
        "continue",
        "gpu-launches 2 --json",
        "gpu-print arg:0@4 --dtype float32",
    ]
    session = debug(cuda_debugger, stripped, commands, arguments=["fault"])
    assert "inside launch 4" in session["run"] and wrong_at(session.json(2)) == [[500]]
    assert session.json(3)["match"]
    assert [it["kernel"] for it in session.json(5)["launches"]] == ["narrow", "stray"]
    assert "float32 (4,)" in session[6]


def test_names_and_lines_from_debug_information(cuda_debugger):
    source = PROGRAMS / "release.cu"
    commands = [
        "gpu-break twice --call 3",
        "run",
        "print step",
        "gpu-compare arg:out@arg:count twice.npy --json",
        "gpu-buffers",
        "break " + tools.line_of(source, "// TWICE"),
        "continue",
        "gpu-compare arg:in@arg:count ramp.npy --json",
        "delete",
        "gpu-break narrow",
        "continue",
        "gpu-compare arg:0+16@256 arg:0+8@256 --json",
        "continue",
    ]
    session = debug(
        cuda_debugger, built("-G", "--default-stream=per-thread"), commands, arguments=["kernels"]
    )
    assert (
        f"from {tools.line_of(source, '// LAUNCH')}" in session["run"] and session.value("print step") == "3"
    )
    assert wrong_at(session.json(3)) == [[500]] and session.json(7)["match"]
    assert tools.line_of(source, "// ALLOCATE") in session["gpu-buffers"]
    assert session.json(11)["dtypes"] == {"actual": "bfloat16", "expected": "float32"}
    assert_quiet(session)


def test_the_arguments_of_a_cublas_kernel(any_debugger, stripped):
    Path("find.py").write_text(
        "import json\n"
        "launch = json.loads(gdb.execute('gpu-launches 1 --json', to_string=True))['launches'][0]\n"
        "for n, it in enumerate(launch['arguments']):\n"
        "    for offset in [0] * it['is_pointer'] + [inner['offset'] for inner in it['pointers']]:\n"
        "        gdb.execute(f'gpu-compare arg:{n}+{offset} twice.npy --json')\n"
    )
    commands = ["gpu-break '*gemm*'", "run", "source find.py", "continue"]
    session = debug(any_debugger, stripped, commands, arguments=["cublas"])
    matches = [json.loads(line)["match"] for line in session[2].splitlines() if line.startswith("{")]
    assert True in matches and matches.count(False) >= 2
    assert_quiet(session)


def in_python(debugger, commands, *arguments):
    session = debug(debugger, sys.executable, commands, arguments=[PROGRAMS / "frameworks.py", *arguments])
    assert_quiet(session)
    return session


def python_line(marker):
    return tools.line_of(PROGRAMS / "frameworks.py", f"# {marker}")


def test_a_cupy_raw_kernel(any_debugger):
    compare = "gpu-compare arg:0@arg:1 ref:square((float*)before:0@arg:1) --json"
    session = in_python(any_debugger, [LOAD, "gpu-break square", "run", compare, "continue"], "raw_kernel")
    assert f"from {python_line('RAW')}" in session["run"]
    assert (session.json(compare)["mismatches"], session.json(compare)["first"][0]["index"]) == (232, [768])


def test_a_pytorch_extension(gdb):
    import torch

    root = Path(torch.__file__).parent
    flags = [f"-I{root}/include", f"-L{root}/lib", "-lc10", "-ltorch_cpu", "-O3", "-Xlinker=-s"]
    library = tools.cuda_program(
        PROGRAMS / "bias.cu", PROGRAMS / "bias_operator.cpp", "-shared", "-Xcompiler=-fPIC,-g0", *flags
    )
    compare = "gpu-compare arg:0@(8,arg:3) ref:add(arg:1@(8,arg:3), arg:2@arg:3) --json"
    session = in_python(gdb, [LOAD, "gpu-break add_bias", "run", compare, "continue"], "extension", library)
    assert f"from {python_line('EXTENSION')}" in session["run"]
    assert wrong_at(session.json(compare)) == [[row, 31] for row in range(8)]


def test_a_kernel_in_a_torch_graph(gdb):
    watch = "gpu-watch --after relu arg:0@arg:2 ref:relu((float*)arg:1@arg:2)"
    session = in_python(gdb, [LOAD, watch, "run", "delete", "continue"], "graph")
    assert "mismatch at hit 6; the last match was hit 5" in session["run"]
    assert f"in a graph, from {python_line('REPLAY')}" in session["run"] and "99 of 1,000" in session["run"]


def test_the_triton_case_of_the_tutorial(cuda_debugger, monkeypatch):
    page = (tools.ROOT / "docs" / "tutorial.md").read_text().partition("## A Triton kernel")[2]
    commands = re.findall(r"^\(cuda-gdb\) (.*)", page, re.M)
    monkeypatch.chdir(tools.ROOT / "examples" / "triton")
    session = debug(cuda_debugger, sys.executable, commands, arguments=["softmax.py"])
    shown = re.findall(r"^(?:gpu-break|MISMATCH).*", page, re.M)
    assert len(shown) == 3 and all(line in session.text for line in shown)


@pytest.mark.parametrize(
    "observers", [[], [{"kind": "stop", "when": "after"}]], ids=["whole", "node_by_node"]
)
@pytest.mark.parametrize("libraries", ["pytorch cublas cufft", "jax"])
def test_the_count_of_launches_is_cuptis(libraries, observers):
    preload = {
        "LD_PRELOAD": str(loader().parent / "lib" / "libgpudiff_preload.so"),
        "GPUDIFF_OBSERVERS": json.dumps(observers),
    }
    output = tools.run(sys.executable, PROGRAMS / "counted.py", *libraries.split(), env=os.environ | preload)
    counts = json.loads(re.search(r"^\{.*", output, re.M)[0])
    print(counts)
    assert all(it["cupti"][0] == it["gpudiff"][0] > 0 for it in counts.values())
