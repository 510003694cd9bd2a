"""`gpudiff run` as two ranks of a real launcher."""

import json
import os
import shlex
import shutil
import socket
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import tools


def open_mpi():
    mpirun = shutil.which("mpirun.openmpi") or pytest.skip("needs Open MPI: apt install openmpi-bin")
    return [
        *(mpirun, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"),
        *("--mca", "plm", "isolated", "--mca", "orte_abort_on_non_zero_status", "0"),
    ]


def torchrun():
    pytest.importorskip("torch")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    return [
        *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"),
        *("--master-addr", "127.0.0.1", "--master-port", str(port), "--no-python"),
    ]


def srun():
    """Only on request, since it submits jobs."""
    command = os.environ.get("GPUDIFF_TEST_SRUN") or pytest.skip("needs Slurm: set GPUDIFF_TEST_SRUN=srun")
    return [*shlex.split(command), "--nodes=1", "--ntasks=2", "--kill-on-bad-exit=0"]


@pytest.mark.parametrize("launcher", [open_mpi, torchrun, srun])
def test_each_rank_has_its_own_recording_and_report(checked, shell, launcher):
    record = "gpu-watch checkpoint values@n --record"
    done = checked(f"{record} good", "5 0", launcher=launcher())
    assert done.returncode == 0 and all(f"rank {rank}: passed" in done.stderr for rank in (0, 1))

    # torchrun ends the other ranks when one fails, so the one that fails waits for the other's report.
    wait = "shell [ x$RANK != x1 ] || until [ -e out.rank-0.xml ]; do sleep 0.1; done"
    checks = f"gpu-watch checkpoint values@n run:good\n{record} bad\n{wait}"
    done = checked(checks, "5 3 rank", "--json", "--junit", "out.xml", "--keep-going", launcher=launcher())
    statuses = {results["rank"]: results["status"] for results in map(json.loads, done.stdout.splitlines())}
    assert statuses == {0: "match", 1: "mismatch"}
    suites = [ElementTree.parse(f"out.rank-{rank}.xml").find("testsuite") for rank in (0, 1)]
    assert [suite.get("failures") for suite in suites] == ["0", "1"]
    assert "First divergence: hit 3 of values, rank 1" in shell("compare", "bad", "good").stdout


@pytest.mark.parametrize("variable", ["RANK", "SLURM_PROCID"])
def test_the_innermost_launcher_gives_the_rank(checked, variable):
    checks = "gpu-watch checkpoint values@n --record kept\nshow environment GPUDIFF_SOCKET_DIR"
    done = checked(checks, "2 0", "--junit", "out.xml", env=os.environ | {"SLURM_PROCID": "0", variable: "3"})
    assert done.returncode == 0 and "/rank-3\n" in done.stdout
    assert Path("kept/rank-3/manifest.json").exists() and Path("out.rank-3.xml").exists()


@pytest.mark.parametrize(
    ("whole", "share"),
    [("ref:grid", "first_row:first_row+rows"), ("run:serial", "'$gpu_rank * 4 : ($gpu_rank + 1) * 4, :'")],
)
def test_each_rank_against_its_rows_of_the_whole(shell, gdb, whole, share):
    mpirun, mpicxx = open_mpi(), shutil.which("mpicxx.openmpi")
    if not mpicxx or not any(Path("/usr").glob("lib/*/openmpi/include/mpi.h")):
        pytest.skip("needs libopenmpi-dev")
    tools.run(
        mpicxx, "-g", "-DOMPI_SKIP_MPICXX", Path(__file__).with_name("programs") / "rows.cpp", "-o", "rows"
    )

    def run(checks, launcher):
        Path("checks.gdb").write_text(checks)
        words = ["--debugger", gdb, "-x", "checks.gdb", "--json", "--keep-going", "--", "./rows"]
        done = shell("run", *words, launcher=launcher)
        return {it["rank"]: it["watches"][0] for it in map(json.loads, done.stdout.splitlines())}

    if whole == "ref:grid":
        steps = "for step in range(1, 5): gpudiff.check(grid=numpy.arange(35.0).reshape(7, 5) + step)"
        Path("serial.py").write_text(f"import gpudiff, numpy\n{steps}")
        start = "gpu-reference serial.py\n"
    else:
        run("gpu-watch step_done grid@(rows,5) --record serial", [*mpirun[: mpirun.index("-n")], "-n", "1"])
        Path("serial/rank-0").rename("whole")
        start, whole = "", "run:whole"
    watches = run(f"{start}gpu-watch step_done grid {whole} --ref-slice {share}", mpirun)
    assert [(watches[rank]["matches"], watches[rank]["mismatches"]) for rank in (0, 1)] == [(4, 0), (3, 1)]
    event = watches[1]["first_mismatch"]
    (report,) = event["reports"]
    assert (event["hit"], report["count"], report["shape"]) == (3, 15, [7, 5])
    assert [mismatch["index"] for mismatch in report["first"]] == [[5, 2]]
