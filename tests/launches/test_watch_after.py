"""`gpu-watch --after`, on the driver double."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

# Counts the hits that reach the debugger.
COUNT_STOPS = """
import gpudiff_gdb.watch.launch as module
stops, at_hit = [], module.LaunchWatch._at_hit
module.LaunchWatch._at_hit = lambda watch: stops.append(1) or at_hit(watch)
"""


@pytest.fixture
def watched(on_double):
    def run(arguments, *commands):
        Path("count.py").write_text(COUNT_STOPS)
        session = on_double(arguments, "source count.py", *commands, "python print(len(stops))")
        return session, int(session[-1].split()[0])

    return run


@pytest.mark.parametrize(
    ("check", "stops"),
    [
        ("arg:0@arg:2 arg:1", 2),
        ("arg:0@(2, arg:2/2) before:1", 2),
        ("arg:0 ramp.npy", 2),
        ("arg:0 ramp.csv", 2),
        ("arg:0 ramp.npz:values", 2),
        ("arg:0@arg:2 --finite", 2),
        ("arg:0 expected", 13),
        ("arg:0@count arg:1", 13),
        ("--script check.gdb", 13),
    ],
)
def test_only_hits_that_need_the_debugger_stop_the_program(watched, check, stops):
    np.savetxt("ramp.csv", np.arange(1024.0))
    np.savez_compressed("ramp.npz", values=np.load("ramp.npy"))
    Path("check.gdb").write_text("gpu-compare arg:0@count before:1\n")
    session, counted = watched(
        "loop 13", f"gpu-watch --after copy {check}", "run", "print step", "print $gpu_first"
    )
    assert "mismatch at hit 13; the last match was hit 12\nlaunch 13:" in session["run"]
    assert (session.value("print step"), session.value("print $gpu_first"), counted) == ("12", "7", stops)


def test_pointers_and_extents_may_change(watched):
    # Element 7 is outside the extent of the first ten steps.
    session, stops = watched("moving 15", "gpu-watch --after copy arg:0@arg:2 arg:1 --keep-going", "run")
    assert "20 hits, 19 matches, 1 mismatch (the first at hit 15)" in session["run"] and stops <= 4
    session.assert_unharmed()


def test_skipped_hits_and_an_abrupt_end_are_counted(watched):
    session, stops = watched("abrupt 7", "gpu-watch --after copy arg:0 ramp.npy --every 5", "run")
    assert "20 hits, 4 matches, 0 mismatches, 16 skipped" in session["run"] and stops == 2


def test_what_changes_at_a_stop_counts_from_the_next_hit(watched):
    change = f"shell {sys.executable} -c \"import numpy; numpy.save('ramp.npy', numpy.ones(1024, 'f'))\""
    watch = "gpu-watch --after copy arg:0 ramp.npy"
    session, _ = watched(
        "loop", "gpu-break --launch 5 --before", watch, "run", "gpu-watch", change, "continue"
    )
    assert "4 hits, 4 matches" in session["gpu-watch"] and "mismatch at hit 5" in session["continue"]


def test_a_recording(watched):
    session, stops = watched(
        "loop",
        "gpu-watch --after copy arg:0@arg:2 --record good",
        "run",
        "delete",
        "gpu-watch --after copy arg:0@arg:2 run:good",
        "run loop 17",
    )
    assert "20 hits, 20 recorded" in session["run"]
    assert "mismatch at hit 17; the last match was hit 16" in session["run loop 17"] and stops == 22


def test_threads_and_two_watches(watched):
    watches = ["gpu-watch --after scale arg:0@arg:2 before:0", "gpu-watch --after scale arg:0 ramp.npy"]
    session, stops = watched("threads", *watches, "run")
    assert session["run"].count("100 hits, 100 matches") == 2 and stops == 2
    session.assert_unharmed()


def test_a_kernel_that_waits_for_the_host_does_not_hang_the_program(on_double):
    commands = ["gpu-watch --after copy arg:0 ramp.npy", "set gpu-compare timeout 0.5", "run", "continue"]
    session = on_double("waiting", *commands)
    assert "did not finish within 0.5 s" in session["run"]
    assert "2 hits, 1 match, 0 mismatches, 1 error" in session["continue"]
    session.assert_unharmed()


@pytest.mark.parametrize(
    ("check", "arguments", "status", "message"),
    [
        ("copy arg:0 ramp.npy", "loop", 0, "20 hits, 20 matches"),
        ("copy arg:0 ramp.npy", "loop 9", 1, "9 hits, 8 matches, 1 mismatch"),
        ("cpoy arg:0 ramp.npy", "loop", 2, "The nearest that ran: copy"),
        ("scale before:0 ramp.npy", "graphs", 0, "3 hits, 3 matches"),
        ("scale before:0 ramp.npy", "obstacle", 2, "a graph was run whole"),
        ("scale before:0 ramp.npy", "full", 2, "no room"),
        ("copy arg:0 ramp.npy", "refused", 2, "the driver refused the launch"),
        ("copy 12 arg:0 ramp.npy", "loop", 2, "--after takes the place of LOCATION"),
    ],
)
def test_unattended(gdb, steps, double, monkeypatch, check, arguments, status, message):
    monkeypatch.setenv("LD_LIBRARY_PATH", double["LD_LIBRARY_PATH"])
    Path("checks.gdb").write_text(f"gpu-watch --after {check}\n")
    command = [sys.executable, "-m", "gpudiff", "run", "--debugger", gdb, "-x", "checks.gdb", "--", steps]
    done = subprocess.run([*command, *arguments.split()], capture_output=True, text=True, timeout=120)
    assert done.returncode == status and message in done.stdout + done.stderr, done.stdout + done.stderr
