"""gpu-compare at a host breakpoint, on a real GPU."""

import numpy as np
import pytest

from support import tools
from support.debugger import AT_STOP, debug
from support.planted import assert_finds_planted, planted, ramp

pytestmark = pytest.mark.gpu
LARGE = 50_000_001
REFERENCE = f"""
import cupy, numpy
on_host = (numpy.arange({LARGE}) % 65536).astype("float32")
on_device = cupy.asarray(on_host)
def doubled(a): return a * 2
"""
COMMANDS = {
    "late": "gpu-compare d_late {good} --json",
    "cupy": "gpu-compare d_out ref:on_device --json",
    "numpy": "gpu-compare d_out ref:on_host --json",
    "file": "gpu-compare d_out {dir}/large.npy --json",
    "host": f"gpu-compare d_out h_good@{LARGE} --json",
    "staged": "gpu-compare d_pooled ref:on_device --json",
    "interior": "gpu-compare (d_out+499)@3 (h_good+499) --json",
    "neighbours": "gpu-compare d_left d_right --json",
    "left": "gpu-compare d_left@10 1 --json",
    "right": "gpu-compare d_right@10 2 --json",
    "overrun": "gpu-compare d_left@11 1 --json",
    "function": "gpu-compare d_right@10 ref:doubled(d_left@10) --json",
    "thrust": "gpu-compare vector {good} --json",
    "half": "gpu-compare d_half@1023 h_good --exact --json",
    "huge": "gpu-compare d_huge d_huge_other --json",
    "element": "gpu-compare d_out@d_left[0] 0 --json",
    "print": "gpu-print d_out --json",
    "dump": f"gpu-dump d_out@{LARGE} {{dir}}/dump.npy",
    "status": "gpu-status --json",
}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("main")
    (directory / "ref.py").write_text(REFERENCE)
    np.save(directory / "large.npy", ramp(LARGE))
    return directory


@pytest.fixture(scope="module")
def session(any_debugger, directory, good):
    pytest.importorskip("cupy")
    commands = [command.format(dir=directory, good=good) for command in COMMANDS.values()]
    start = [f"gpu-reference {directory}/ref.py", *AT_STOP]
    return debug(any_debugger, tools.cuda_program("basics.cu"), [*start, *commands, "continue"])


@pytest.fixture
def report(session):
    return lambda name: session.json(1 + len(AT_STOP) + list(COMMANDS).index(name))


@pytest.mark.parametrize(
    ("name", "routes"),
    [
        ("cupy", ["ipc", "ipc"]),
        ("numpy", ["ipc", "streamed"]),
        ("file", ["ipc", "file"]),
        ("host", ["ipc", "debugger"]),
        ("staged", ["staged", "ipc"]),
    ],
)
def test_planted_mismatches_are_found_exactly(report, name, routes):
    assert_finds_planted(report(name), LARGE)
    assert list(report(name)["routes"].values()) == routes
    assert report(name)["processor"] == "gpu"


def test_a_kernel_in_flight_is_waited_for(report):
    assert (report("late")["match"], report("late")["warnings"]) == (True, [])
    assert report("late")["notes"] == ["waited for queued GPU work"]


def test_a_pointer_into_the_middle(report):
    assert report("interior")["first"] == [{"index": [1], "actual": 505, "expected": 500}]


def test_small_neighbours_keep_to_their_own_bytes(report):
    assert report("left")["match"] and report("right")["match"]
    assert (report("neighbours")["count"], report("neighbours")["mismatches"]) == (10, 10)
    assert "past the end of its allocation" in report("overrun")["error"]


def test_a_function_of_device_buffers(report):
    assert (report("function")["match"], report("function")["routes"]["expected"]) == (True, "ipc")


def test_thrust_and_half(report):
    assert_finds_planted(report("thrust"))
    assert [item["index"] for item in report("half")["first"]] == [[0], [500]]
    assert report("half")["dtypes"] == {"actual": "float16", "expected": "float32"}


def test_indices_past_32_bits(report):
    assert report("huge")["first"] == [{"index": [2**32 + 997], "actual": 9, "expected": 7}]


def test_an_extent_in_device_memory_is_not_read_as_zero(report):
    assert "stored in device memory" in report("element")["error"]


def test_statistics(report):
    values = planted(LARGE).astype(np.float64)
    assert report("print")["mean"] == pytest.approx(values.mean(), rel=1e-12)
    assert report("print")["deviation"] == pytest.approx(values.std(), rel=1e-10)
    assert report("print")["zeros"] == {"count": (values == 0).sum(), "first": [65536]}


def test_a_dump_has_the_same_bytes(session, directory):
    assert np.load(directory / "dump.npy").tobytes() == planted(LARGE).tobytes()


def test_nothing_stays_mapped_and_the_program_ends_well(session, report):
    status = report("status")
    assert not any(status["helper"]["resources"].values())
    assert not any(status["reference"]["resources"].values())
    assert [status["engine"]["resources"][name] for name in ("mappings", "failed releases")] == [0, 0]
    session.assert_unharmed()
