"""The wait for the GPU, on the driver double: what it covers, and when it is declined."""

import subprocess
import sys

import pytest

from support import tools
from support.debugger import debug
from support.planted import assert_finds_planted

COMPARE = "gpu-compare p@1024 right --json"
WAITED = "waited for queued GPU work"


@pytest.fixture
def at_stop(gdb, double):
    def run(case, commands, env=None, before=(), debugger=gdb):
        session = debug(
            debugger,
            tools.double_program("unfinished.cpp"),
            ["break stop_here", "run", *commands, "delete", "continue"],
            arguments=[case],
            env=double | (env or {}),
            before=before,
        )
        session.assert_unharmed()
        return session

    return run


def assert_waited(report):
    assert (report.get("match"), report.get("warnings")) == (True, []), report
    assert WAITED in report["notes"]


@pytest.mark.parametrize(
    ("case", "route"),
    [
        ("own", "staged"),
        ("second", "staged"),
        ("other context", "ipc"),
        ("other GPU", "ipc"),
        ("second GPU", "staged"),
        ("pageable", "debugger"),
    ],
)
def test_every_context_and_all_memory_is_waited_for(at_stop, case, route):
    session = at_stop(case, [f"{COMPARE} --no-sync", COMPARE])
    assert_finds_planted(session.json(f"{COMPARE} --no-sync"))
    assert_waited(session.json(COMPARE))
    assert session.json(COMPARE)["routes"]["actual"] == route


def test_a_destroyed_context_is_not_used(at_stop):
    session = at_stop("destroyed", [COMPARE, "gpu-compare other@1 0"])
    assert_waited(session.json(COMPARE))
    assert "has been freed" in session["gpu-compare other@1 0"]


def test_two_gpus_that_the_engine_numbers_the_other_way_round(at_stop):
    across = "gpu-compare p@1024 other@1024 --json"
    swap = "python import os; os.environ['DOUBLE_SWAP_GPUS'] = '1'"
    session = at_stop("two GPUs", [swap, f"{across} --no-sync", across, "gpu-buffers --json"])
    assert_finds_planted(session.json(f"{across} --no-sync"))
    assert_waited(session.json(across))
    assert session.json(across)["routes"] == {"actual": "ipc", "expected": "ipc"}
    assert len({row["gpu"] for row in session.json("gpu-buffers --json")["buffers"]}) == 2


@pytest.mark.parametrize("before", [(), ["set auto-solib-add off"]])
def test_a_thread_inside_the_driver_finishes_that_call_and_no_more(at_stop, double_debugger, before):
    count = "print *(long *) &allocations"
    session = at_stop("allocating", [count, COMPARE, count], before=before, debugger=double_debugger)
    assert_waited(session.json(COMPARE))
    assert "has finished its call to the CUDA driver" in str(session.json(COMPARE)["notes"])
    assert session.value(2) == session.value(4)


def test_a_stop_inside_the_driver_is_named(at_stop):
    session = at_stop("allocating here", ["break usleep", "continue", COMPARE])
    assert_finds_planted(session.json(COMPARE))
    assert "inside a call to the CUDA driver" in str(session.json(COMPARE)["warnings"])


def test_a_fault_is_named(at_stop):
    (warning,) = at_stop("fault", [COMPARE]).json(COMPARE)["warnings"]
    assert "a kernel has faulted" in warning and "CUDA_ERROR_ILLEGAL_ADDRESS" in warning


def test_a_recapture_survives(at_stop):
    session = at_stop("recapture", [COMPARE, "continue", COMPARE])
    assert "graph capture" in str(session.json(2)["warnings"])
    assert session.json(4)["warnings"] == []


@pytest.mark.parametrize(
    ("case", "checks", "status", "message"),
    [
        ("capture", "gpu-watch stop_here p@1024 --finite", 2, "graph capture"),
        ("capture", "gpu-watch stop_here p@1024 --record kept", 2, "graph capture"),
        ("capture", "break stop_here\ncommands\ngpu-compare p@1024 right\ncontinue\nend", 2, "graph capture"),
        ("capture", "gpu-watch stop_here p@1024 right --no-sync", 0, "2 hits, 2 matches"),
        ("fault", "gpu-watch stop_here p@1024 right", 2, "a kernel has faulted"),
    ],
)
def test_work_that_has_not_run_does_not_pass(
    gdb, double, tmp_path, monkeypatch, case, checks, status, message
):
    monkeypatch.setenv("LD_LIBRARY_PATH", double["LD_LIBRARY_PATH"])
    (tmp_path / "checks.gdb").write_text(checks + "\n")
    command = [sys.executable, "-m", "gpudiff", "run", "--debugger", gdb, "-x", "checks.gdb", "--"]
    done = subprocess.run(
        [*command, tools.double_program("unfinished.cpp"), case],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=tmp_path,
        timeout=120,
    )
    assert (done.returncode, message in done.stdout) == (status, True), done.stdout


def test_a_watch_that_is_set_while_the_program_runs(gdb, double):
    commands = ["start", "gpu-watch stop_here p@1024 right", "continue", "maint show target-non-stop"]
    for case, has_threads in [("second", False), ("allocating", True)]:
        session = debug(gdb, tools.double_program("unfinished.cpp"), commands, arguments=[case], env=double)
        session.assert_unharmed()
        assert "1 hit, 1 match" in session["continue"]
        assert ("other threads keep running" in session["continue"]) == has_threads
        assert "is off" in session[-1]


def test_memory_that_a_graph_will_free(at_stop):
    session = at_stop("graphs", [COMPARE, "gpu-compare other@1 0"])
    assert session.json(COMPARE)["match"]
    assert "a captured graph frees p" in str(session.json(COMPARE)["warnings"])
    assert "has been freed" in session["gpu-compare other@1 0"]


def test_one_failed_export_costs_one_handle(at_stop):
    refused = "gpu-compare other@1024 right --json"
    session = at_stop("export", ["set may-call-functions off", COMPARE, refused])
    assert_finds_planted(session.json(COMPARE))
    assert session.json(COMPARE)["routes"]["actual"] == "ipc"
    assert "may-call-functions" in session.json(refused)["error"]


def test_an_allocation_is_found_among_many_without_listing_them(at_stop, tmp_path):
    (tmp_path / "look.py").write_text("""
from gpudiff_gdb.program import process, table
found = process.Process().table
live = [row for row in found.rows if not row.is_freed]
for row in live[::997]:
    assert found.row_at(row.base) == found.row_at(row.base + row.size - 1) == row
    assert found.row_at(row.base + row.size) != row
print("live:", len(live))
del table.Table.rows
""")
    session = at_stop("many", [f"source {tmp_path}/look.py", COMPARE])
    assert f"live: {200_000 - 28_572 + 1}" in session.text
    assert_waited(session.json(COMPARE))


def test_the_socket_folder_may_be_removed(at_stop, tmp_path):
    folder = tmp_path / "sockets"
    session = at_stop("own", [f"shell rm -r {folder}", COMPARE], env={"GPUDIFF_SOCKET_DIR": str(folder)})
    assert_waited(session.json(COMPARE))
