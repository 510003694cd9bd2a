"""`gpudiff run`, alone and under launchers."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.debugger import is_gone

WATCH = "gpu-watch checkpoint values@n right@n"
BY_HAND = "break checkpoint\ncommands\ngpu-compare values@n right\ncontinue\nend"


@pytest.fixture
def checked(shell, gdb, steps):
    def run(checks, arguments, *options, **more):
        Path("checks.gdb").write_text(checks + "\n")
        words = arguments.split() if isinstance(arguments, str) else arguments
        return shell("run", "--debugger", gdb, "-x", "checks.gdb", *options, "--", steps, *words, **more)

    return run


@pytest.mark.parametrize(
    ("checks", "arguments", "status", "message"),
    [
        (f"\ufeff{WATCH}\r\nbreak before_the_end\r", "4 0 handled", 0, "passed"),
        (f"{WATCH}\nrun", "4 0", 0, "passed"),
        (WATCH, "4 2", 1, "2 hits, 1 match, 1 mismatch"),
        (f"{WATCH} --keep-going", "4 2", 1, "4 hits, 3 matches, 1 mismatch"),
        (BY_HAND, "4 2", 1, "gpu-compare: 2 hits, 1 match, 1 mismatch"),
        (BY_HAND.replace("right", "wrong"), "4 0", 2, "cannot evaluate 'wrong'"),
        (WATCH, "4 0 crash", 2, "killed by SIGSEGV"),
        (WATCH, "4 0 failing", 2, "exited with status 7"),
        (f"{WATCH}\ngpu-wtach a b c", "4 0", 2, "checks.gdb:2: Undefined command"),
        (WATCH.replace("values", "valeus"), "4 0", 2, "1 error"),
        (f"{WATCH}\ngpu-watch nowhere a b", "4 0", 2, "never hit"),
        ("# nothing", "4 0", 2, "no watch"),
        ("break checkpoint", "4 0", 2, "nothing was checked"),
        (f"{WATCH}\nquit", "4 0", 2, "ended early"),
    ],
)
def test_exit_status(checked, checks, arguments, status, message):
    done = checked(checks, arguments)
    assert done.returncode == status and message in done.stderr


def test_a_recording_with_fewer_hits_is_a_mismatch(checked):
    assert checked("gpu-watch checkpoint values@n --record kept", "4 0").returncode == 0
    done = checked("gpu-watch checkpoint values@n run:kept", "3 0")
    assert done.returncode == 1 and "fewer hits" in done.stderr


def test_json_and_junit_escape_the_users_text(checked):
    name, arguments = '<a & "b"> ]]>', ["4", "2", "", "two words", "$HOME *", "\x1b<"]
    checks = f"{WATCH} --name '{name}'\ngpu-watch before_the_end constant --finite"
    done = checked(checks, arguments, "--json", "--junit", "out.xml", "--keep-going")
    results = json.loads(done.stdout)
    assert (done.returncode, results["status"], results["finished"]) == (1, "mismatch", True)
    assert (results["watches"][0]["name"], results["watches"][0]["first_mismatch"]["hit"]) == (name, 2)
    assert "argument <two words>\nargument <$HOME *>" in done.stderr
    suite = ElementTree.parse("out.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "0"]
    assert suite[0].get("name") == f"{name} at checkpoint" and "MISMATCH" in suite[0].find("failure").text


def test_a_run_that_cannot_start_still_has_a_report(shell):
    Path("checks.gdb").write_text(WATCH)
    done = shell("run", "-x", "checks.gdb", "--junit", "out.xml", "--", "./missing")
    assert done.returncode == 2
    assert "no program './missing'" in ElementTree.parse("out.xml").find(".//error").text


def test_a_terminated_run_reports_and_leaves_no_process(gdb, steps):
    Path("checks.gdb").write_text(
        f"{WATCH}\ntbreak all_steps\nrun\npython print('PID', gdb.selected_inferior().pid, flush=True)\n"
    )
    options = ["--debugger", gdb, "-x", "checks.gdb", "--junit", "out.xml", "--", steps, "100000000", "0"]
    with subprocess.Popen(
        [sys.executable, "-m", "gpudiff", "run", *options], stdout=subprocess.PIPE
    ) as process:
        program = next(int(line.split()[1]) for line in process.stdout if line.startswith(b"PID"))
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 2
    assert "SIGTERM" in Path("out.xml").read_text() and is_gone(program)


@pytest.mark.parametrize("variable", ["RANK", "SLURM_PROCID"])
def test_the_rank_of_torchrun_and_srun(checked, variable):
    checks = "gpu-watch checkpoint values@n --record kept\nshow environment GPUDIFF_SOCKET_DIR"
    done = checked(checks, "2 0", "--junit", "out.xml", env=os.environ | {"SLURM_PROCID": "0", variable: "3"})
    assert done.returncode == 0 and "/rank-3\n" in done.stdout
    assert Path("kept/rank-3/manifest.json").exists() and Path("out.rank-3.xml").exists()


def test_two_ranks_of_open_mpi(checked, shell):
    mpirun = shutil.which("mpirun.openmpi") or pytest.skip("needs Open MPI: apt install openmpi-bin")
    launcher = [
        *(mpirun, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"),
        *("--mca", "plm", "isolated", "--mca", "orte_abort_on_non_zero_status", "0"),
    ]
    record = "gpu-watch checkpoint values@n --record"
    assert checked(f"{record} good", "5 0", launcher=launcher).stderr.count("passed") == 2
    checks = f"gpu-watch checkpoint values@n run:good\n{record} bad"
    done = checked(checks, "5 3 rank", "--json", "--junit", "out.xml", "--keep-going", launcher=launcher)
    statuses = {results["rank"]: results["status"] for results in map(json.loads, done.stdout.splitlines())}
    assert statuses == {0: "match", 1: "mismatch"}
    assert [
        ElementTree.parse(f"out.rank-{rank}.xml").find("testsuite").get("failures") for rank in (0, 1)
    ] == ["0", "1"]
    assert "First divergence: hit 3 of values, rank 1" in shell("compare", "bad", "good").stdout
