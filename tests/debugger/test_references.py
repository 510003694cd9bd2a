"""Live references, from inside the debugger."""

import re
import sys

import pytest

from support import tools
from support.debugger import AT_STOP, debug, is_gone, running
from support.planted import assert_finds_planted

SCRIPT = """
import os, sys, time
import numpy as np
out = np.arange(1024, dtype="float32") + float(sys.argv[1])
columns = np.asfortranarray(out.reshape(32, 32))
words = np.array(["not numbers"])
_private = out
print("from the script")

def scaled(a, factor): return a * factor
def mended(a): a[[0, 500, -1]] -= [1, 5, 2]; return a
def masses(particles): return particles["mass"]
def fails(a): return 1 / 0
def forgets(a): pass
def hangs(): time.sleep(1000)
def dies(): os._exit(1)
"""


@pytest.fixture(scope="module")
def host():
    return tools.host_program("host.cpp")


@pytest.fixture
def script(tmp_path):
    (tmp_path / "ref.py").write_text(SCRIPT)
    return tmp_path / "ref.py"


def test_arrays_and_functions(any_debugger, host, script):
    same = [
        f"gpu-compare {words} --json"
        for words in (
            "heap ref:out",
            "p ref:columns",
            "matrix ref:out@(32,32)",
            "heap ref:mended(p@n)",
            "heap ref:scaled(ref:scaled(good, scale), 0.5)",
        )
    ]
    fields = "gpu-compare (&particles[0].mass)@100 --strides 2 ref:masses(particles) --json"
    session = debug(
        any_debugger,
        host,
        [f"gpu-reference {script} 0", *AT_STOP, *same, fields, "gpu-reference", "delete", "continue"],
    )
    for command in same:
        assert_finds_planted(session.json(command))
    assert session.json(fields)["match"]
    assert "from the script" in session[0] and "words is not published" in session[0]
    listing = dict(line.split(None, 1) for line in session["gpu-reference"].splitlines())
    assert (listing["ref:columns"], listing["ref:scaled(...)"]) == ("float32 (32, 32), host", "function")
    assert "ref:_private" not in listing
    # `mended` wrote to its argument.
    session.assert_unharmed()


MOVING = """
import multiprocessing, os, time, weakref
import numpy as np
state = np.zeros(4, "f4")
first = weakref.ref(state)
results = []

def step():
    global state, made, step
    state = state + 1
    made, step = state * 2, lambda: np.full(1, 7)
    return state
def breaks():
    global state, made
    state = np.array(["text"])
    del made
    return np.zeros(1)
def slow():
    time.sleep(1.2)
    results.append(weakref.ref(result := np.zeros(1)))
    return result
def still_held():
    for _ in range(500):
        time.sleep(0.01 * (not results or results[0]() is not None))
    return np.array([first() is not None, results[0]() is not None])
def dies():
    worker = multiprocessing.get_context("fork").Process(target=time.sleep, args=(100,))
    worker.start()
    print("worker", worker.pid)
    os._exit(1)
"""


def test_names_are_resolved_at_each_use(gdb, tmp_path):
    (tmp_path / "ref.py").write_text(MOVING)
    steps = {
        "gpu-compare ref:state 0": "^MATCH",
        "gpu-compare ref:step() 1": "^MATCH",
        "gpu-compare ref:state 1": "^MATCH",
        "gpu-compare ref:made 2": "^MATCH",
        "gpu-compare ref:step() 7": "^MATCH",
        "gpu-compare ref:breaks() 0": "^MATCH",
        "gpu-print ref:state": "ref:state cannot be read: dtype <U4",
        "gpu-print ref:made": "nothing named 'made'",
        "set gpu-compare timeout 1": "",
        "gpu-print ref:slow()": "did not answer",
        "set gpu-compare timeout 30": "",
        "gpu-compare ref:still_held() 0": "^MATCH",
    }
    session = debug(gdb, None, [f"gpu-reference {tmp_path}/ref.py", *steps])
    for command, pattern in steps.items():
        assert re.search(pattern, session[command]), command


@pytest.mark.parametrize("last", ["quit", "python import os; os._exit(0)"])
def test_the_workers_of_a_crashed_reference_end(gdb, tmp_path, last):
    (tmp_path / "ref.py").write_text(MOVING)
    session = debug(gdb, None, [f"gpu-reference {tmp_path}/ref.py", "gpu-print ref:dies()", last])
    assert is_gone(int(re.search(r"worker (\d+)", session.text)[1]))


def test_reloading_ends_the_old_one(gdb, host, script):
    compare = "gpu-compare good ref:out --json"
    session = debug(
        gdb,
        host,
        [
            *AT_STOP,
            f"gpu-reference {script} 0",
            "gpu-status --json",
            compare,
            f"gpu-reference --python {sys.executable} {script} 1",
            compare,
            "gpu-status --json",
        ],
    )
    assert (session.json(5)["mismatches"], session.json(7)["mismatches"]) == (0, 1024)
    assert all(is_gone(session.json(index)["reference"]["pid"]) for index in (4, 8))


def test_faults_of_the_script_and_its_functions(any_debugger, host, script, tmp_path):
    (tmp_path / "broken.py").write_text("def f():\n    raise KeyError('oops')\nf()\n")
    faults = {
        "gpu-compare heap ref:other": "It publishes: columns, dies",
        "gpu-compare heap ref:colums": "Did you mean columns?",
        "gpu-compare heap ref:scaled": "is a function",
        "gpu-compare heap ref:out(1)": "not a function",
        "gpu-compare heap ref:scaled(heap)": "missing 1 required positional argument",
        "gpu-compare heap ref:fails(p)": "the extent of p is not known",
        "gpu-compare heap ref:fails(heap)": "in fails\n    def fails(a): return 1 / 0",
        "gpu-compare heap ref:forgets(heap)": "returned nothing",
        "set gpu-compare timeout 1": "",
        "gpu-compare heap ref:hangs()": "did not answer within 1 s",
        "set gpu-compare timeout 30": "",
        "gpu-compare good ref:scaled(good, 1)": "MATCH",
        "gpu-compare heap ref:dies()": "the reference has ended",
        "gpu-compare heap ref:out": "gpu-reference FILE.py",
        f"gpu-reference {tmp_path}/broken.py": "line 2, in f\n    raise KeyError('oops')\nKeyError: 'oops'",
        f"gpu-reference {tmp_path}/none.py": "there is no file",
        f"gpu-reference --python nowhere {script}": "no program 'nowhere'",
        "gpu-reference --connect nobody": "GPUDIFF_REFERENCE=nobody",
        "gpu-compare heap good": "MISMATCH",
    }
    session = debug(any_debugger, host, [*AT_STOP, f"gpu-reference {script} 0", *faults])
    for command, words in faults.items():
        assert words in session[command], command
    assert (
        "gpudiff/"
        not in session[f"gpu-reference {tmp_path}/broken.py"] + session["gpu-compare heap ref:fails(heap)"]
    )


@pytest.mark.parametrize("then", ["sum(range(10**13))", "import pdb; pdb.set_trace()", "gpudiff.serve()"])
def test_a_running_reference_answers_whatever_python_does(gdb, host, then):
    # The sum never lets go of Python's lock. The change after publishing shows that memory is shared.
    code = (
        "import gpudiff, numpy; a = numpy.zeros(1024, 'f4'); gpudiff.publish(a=a); a[:] = range(1024); "
        f"print(flush=True); {then}"
    )
    with running(sys.executable, "-c", code, env={"GPUDIFF_REFERENCE": "mine"}):
        session = debug(
            gdb, host, [*AT_STOP, "gpu-reference --connect mine", "gpu-compare heap ref:a --json"]
        )
    assert_finds_planted(session.json(-1))


def test_a_script_that_serves_by_itself(gdb, host, tmp_path):
    (tmp_path / "ref.py").write_text(
        "import gpudiff, numpy\nb = numpy.ones(2)\nif __name__ == '__main__':\n    "
        "gpudiff.serve(a=numpy.arange(1024.0))\n"
    )
    session = debug(
        gdb, host, [*AT_STOP, f"gpu-reference {tmp_path}/ref.py", "gpu-compare heap ref:a --json"]
    )
    assert_finds_planted(session.json(-1))
    assert "ref:b" in session[-2]


def test_a_mistyped_script_suggests_the_nearest(gdb, tmp_path):
    (tmp_path / "reference.py").touch()
    session = debug(gdb, None, [f"cd {tmp_path}", "gpu-reference referense"])
    assert "there is no file referense. Did you mean reference.py?" in session[1]
