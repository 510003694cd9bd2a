"""The engine's side of `gpu-watch ... ref:NAME`, driven as a watch drives it."""

import subprocess

import numpy as np
import pytest

from gpudiff import Error, _core
from gpudiff.engine import jobs, lockstep
from gpudiff.engine.session import Session
from gpudiff_common.protocol.jobs import Compare
from gpudiff_common.protocol.lockstep import ArrayOutcome, FinishCheck, JoinCheck
from gpudiff_common.protocol.operands import LocalOperand, ReferenceOperand
from gpudiff_common.protocol.options import Options
from support.debugger import debug

TWO_ARRAYS = """
import time
for step in (1, 2, 3):
    time.sleep(0.1)
    print(gpudiff.check(u=np.full(4, step), v=np.full(4, -step)).to_json())
"""


@pytest.fixture
def hit(stage):
    """Gives the number of mismatches."""
    path = _core.socket_path(f"reference-{stage.env['GPUDIFF_REFERENCE']}.sock")
    session = Session()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as watched:

        def hit(name, value, count=4, meanwhile=lambda: None):
            check = lockstep.join_check(
                JoinCheck(reference=path, timeout=30, name=name, pid=watched.pid), session
            )
            meanwhile()
            sides = (
                LocalOperand(value=np.full(count, value)),
                ReferenceOperand(label=f"ref:{name}", name=name),
            )
            try:
                result = jobs.compare(Compare(operands=sides, options=Options(reference=path)), session)
                outcome = ArrayOutcome(name=name, result=result)
            except Error as error:
                outcome = ArrayOutcome(name=name, error=str(error))
                raise
            finally:
                if check.ticket:
                    lockstep.finish_check(
                        FinishCheck(reference=path, timeout=30, ticket=check.ticket, outcomes=(outcome,)),
                        session,
                    )
            return result.mismatches

        hit.end_program = watched.kill
        yield hit


def test_two_watches_share_each_check(stage, hit):
    other = stage.python(TWO_ARRAYS)
    assert [hit("u", 1), hit("v", -1), hit("v", 7), hit("u", 2), hit("u", 3), hit("v", -3)] == [
        0,
        0,
        4,
        0,
        0,
        0,
    ]
    assert [line["mismatches"] for line in other.end()] == [0, 4, 0]
    assert other.output.count("MISMATCH") == 1 and "check 2 failed at a watch and" in other.output
    with pytest.raises(Error, match="no reference is running"):
        hit("u", 4)


def test_an_array_that_no_watch_names_holds_nothing_up(stage, hit):
    other = stage.python(TWO_ARRAYS)
    assert [hit("u", 1), hit("u", 7)] == [0, 4]
    other.expect("MISMATCH")
    assert hit("u", 3) == 0
    hit.end_program()
    assert [line["match"] for line in other.end()] == [True, False, True]


def test_errors_reach_both_sides(stage, hit):
    other = stage.python("for step in (1, 2): print(gpudiff.check(u=np.full(4, step)).to_json())")
    with pytest.raises(Error, match=r"asks for 'typo'.* has only u"):
        hit("typo", 1)
    other.expect("asks for 'typo'")
    with pytest.raises(Error, match="sizes differ"):
        hit("u", 1, count=5)
    hit.end_program()
    assert "sizes differ" in other.end(1)[0]["arrays"]["u"]["error"]
    assert "the program has ended after 1 check" in other.output


def test_a_check_is_not_compared_with_a_successors(stage, hit):
    first = stage.python("gpudiff.check(u=np.full(4, 1))")

    def replace():
        first.process.kill()
        first.process.wait()
        stage.python("gpudiff.serve(u=np.full(4, 7))").expect("serving")

    with pytest.raises(Error, match="the reference has ended"):
        hit("u", 7, meanwhile=replace)
    assert hit("u", 7) == 0


@pytest.mark.parametrize("checks", [False, True])
def test_what_is_only_published_is_not_waited_for(stage, hit, checks):
    then = "gpudiff.check(u=np.full(4, 1))" if checks else ""
    other = stage.python(f"gpudiff.publish(w=np.full(4, 9))\nprint('up')\n{then}\ninput()", typed=True)
    other.expect("up")
    if checks:
        other.expect("waiting for the program")
        assert [hit("w", 9), hit("u", 1)] == [0, 0]
    assert [hit("w", 9), hit("w", 8)] == [0, 4]


def test_a_script_that_checks_is_ready_and_stays_at_a_mismatch(gdb, tmp_path):
    script = tmp_path / "ref.py"
    script.write_text("""
import gpudiff, numpy as np
def twice(x): return 2 * x
for step in (1, 2, 3):
    u = np.full(4, step)
    gpudiff.check(u=u)
""")
    (tmp_path / "hit.py").write_text("""
from gpudiff_gdb.job import Job
from gpudiff_gdb.lockstep import Pairing
from gpudiff_common.syntax import requests
def hit(value):
    job = Job()
    request = requests.comparison([job.operand(value), job.operand("ref:u")], {}, job.operand)
    with Pairing().at_hit():
        print(job.run(request).text)
""")
    start, look = f"gpu-reference {script}", "gpu-compare 2 ref:u"
    hits = [f"python hit('{value}')" for value in (1, 7, 3)]
    commands = [start, f"source {tmp_path}/hit.py", *hits[:2], "shell sleep 0.2", look, hits[2]]
    session = debug(gdb, None, commands)
    assert "ref:u" in session[start] and "ref:twice(...)" in session[start]
    verdicts = [next(it for it in session[c].split() if "MATCH" in it) for c in (*hits, look)]
    assert verdicts == ["MATCH", "MISMATCH", "MATCH", "MATCH"]
    assert "check 2 at ref.py:6" in session[hits[1]] and session.text.count("MISMATCH") == 1
