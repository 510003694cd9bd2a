"""Lockstep in device memory: on the driver double, and on a real GPU."""

import pytest

from support import lockstep, tools
from support.lockstep import AS_REFERENCE


@pytest.fixture(scope="module", params=["double", pytest.param("gpu", marks=pytest.mark.gpu)])
def program(request):
    return on_double() if request.param == "double" else lockstep.device_program()


def on_double():
    return tools.double_program("lockstep_device.cpp", *lockstep.flags())


def routes_of_a_faulty_run(stage, program, env=None):
    other = stage.start(program, "steps", 0, env=AS_REFERENCE)
    lines = stage.start(program, "steps", 3, env=env).end()
    assert lines == other.end()
    assert [line["match"] for line in lines] == [True, True, False, True, False]
    wrong = {name: [it["index"] for it in report["first"]] for name, report in lines[2]["arrays"].items()}
    assert wrong == {
        "interior": [[497]],
        "reversed": [[523]],
        "pooled": [[500]],
        "large": [],
        "host": [[500]],
    }
    assert "past the end of its allocation" in lines[4]["arrays"]["short"]["error"]
    return [{name: it["routes"]["expected"] for name, it in line["arrays"].items()} for line in lines[:4]]


def test_memory_may_be_freed_between_checks(stage, program):
    first, *later = routes_of_a_faulty_run(stage, program)
    assert first == {
        "interior": "ipc",
        "reversed": "ipc",
        "pooled": "staged",
        "large": "ipc",
        "host": "streamed",
    }
    assert later == [first] * 3


@pytest.mark.parametrize("obstacle", ["DOUBLE_NO_IPC", "DOUBLE_HIDE_GPU"])
def test_without_ipc_the_verdicts_are_the_same(stage, obstacle):
    routes = routes_of_a_faulty_run(stage, on_double(), {obstacle: "1"})
    assert {route for check in routes for route in check.values()} == {"streamed"}


@pytest.mark.alone
def test_ten_thousand_checks_grow_nothing(stage, program):
    sides = [stage.start(program, "repeat", 10_000, 1024, env=env) for env in (AS_REFERENCE, {})]
    for side in sides:
        before, after, _ = side.end()
        assert after["heap"] - before["heap"] < 100_000
        assert (after["files"], after["threads"]) == (before["files"], before["threads"])


def test_a_python_reference_keeps_no_array(stage):
    other = stage.python("""
import weakref
for _ in range(20):
    a = np.arange(1024, dtype="float32")
    assert gpudiff.check(a=a)
    a = weakref.ref(a)
    assert a() is None
""")
    stage.start(on_double(), "repeat", 10, 1024).end()
    other.end()


@pytest.mark.gpu
def test_the_benchmark_runs_against_cupy():
    pytest.importorskip("cupy")
    milliseconds = lockstep.time_checks(200)
    print("median milliseconds a check:", sorted(milliseconds)[100])
    assert len(milliseconds) == 200
