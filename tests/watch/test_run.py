"""`gpudiff run`: its exit status and its reports."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.debugger import is_gone

WATCH = "gpu-watch checkpoint values@n right@n"
BY_HAND = "break checkpoint\ncommands\ngpu-compare values@n right\ncontinue\nend"
CALLBACK = "class Check(gdb.Breakpoint):\n  def stop(self):\n    {}\nCheck('checkpoint')"
BOTH_SIDES = "set detach-on-fork off\nset schedule-multiple on"


@pytest.mark.parametrize(
    ("checks", "arguments", "status", "message"),
    [
        (f"\ufeff{WATCH}\r\nbreak before_the_end\r", "4 0 handled", 0, "passed"),
        (f"{WATCH}\nrun", "4 0", 0, "passed"),
        (WATCH, "4 2", 1, "2 hits, 1 match, 1 mismatch"),
        (f"{WATCH} --keep-going", "4 2", 1, "4 hits, 3 matches, 1 mismatch"),
        (BY_HAND, "4 2", 1, "gpu-compare: 2 hits, 1 match, 1 mismatch"),
        (BY_HAND.replace("right", "wrong"), "4 0", 2, "cannot evaluate 'wrong'"),
        (f"{WATCH}\n{BY_HAND.replace('checkpoint', 'typo')}", "4 0", 2, "breakpoint 2 at typo was never hit"),
        (f"{BOTH_SIDES}\n{WATCH}", "4 2 child", 1, "6 hits, 5 matches, 1 mismatch"),
        (f"set follow-fork-mode child\n{WATCH}", "4 2 child", 0, "passed"),
        (f"{WATCH}\nrun 4 0 killed\nrun 4 0", "4 0", 2, "killed by SIGKILL"),
        (f"{WATCH}\nrun 4 0 crash\nrun 4 0", "4 0", 2, "stopped with SIGSEGV"),
        (f"{WATCH}\nbreak before_the_end\nrun\nkill", "4 0", 2, "the checks killed or detached"),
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


def test_a_script_is_no_program(shell):
    Path("start").write_text("#!/bin/sh\n")
    Path("start").chmod(0o755)
    done = shell("run", "--", "./start")
    assert done.returncode == 2 and "Put its interpreter before it" in done.stderr


def test_sigtrap_is_an_error_and_a_step_is_not(checked, any_debugger):
    checks = f"{WATCH}\nstart\nnext\nstepi\ntbreak all_steps\ncontinue\nfinish"
    assert checked(checks, "2 0", "--debugger", any_debugger).returncode == 0
    done = checked(checks, "2 0 trap", "--debugger", any_debugger)
    assert done.returncode == 2 and "the program stopped with SIGTRAP.\n    #0" in done.stderr


@pytest.mark.parametrize(
    ("code", "status", "message"),
    [
        ("typo()", 2, "(more.py:1: NameError|checks.gdb:2: Error occurred in Python): name 'typo'"),
        ("if", 2, r"invalid syntax \(more.py, line 1\)"),
        (CALLBACK.format("gdb.exceute('gpu-compare values@n 0')"), 2, "more.py:3: AttributeError"),
        (CALLBACK.format("gdb.execute('gpu-compare values@n 0')"), 1, "1 hit, 0 matches, 1 mismatch"),
    ],
)
def test_python_that_gdb_runs_for_the_checks(checked, code, status, message):
    Path("more.py").write_text(code + "\n")
    done = checked(f"{WATCH}\nsource more.py", "4 0")
    assert done.returncode == status and re.search(message, done.stderr.partition("gpudiff run: ")[2])


def test_the_checks_are_utf_8_in_any_locale(checked):
    done = checked(f"{WATCH} --name größe", "2 0", "--json", env=os.environ | {"LC_ALL": "C"})
    assert (done.returncode, json.loads(done.stdout)["watches"][0]["name"]) == (0, "größe")


@pytest.mark.parametrize(("report", "message"), [(".", "is a folder"), ("missing/out.xml", "does not exist")])
def test_a_report_that_cannot_be_written_is_refused_at_once(checked, report, message):
    done = checked(WATCH, "2 0", "--junit", report)
    assert done.returncode == 2 and message in done.stderr and "FINISHED" not in done.stdout


@contextlib.contextmanager
def past_a_mismatch(debugger, steps, arguments):
    """Gives the run's process, and the id of its program."""
    ready = "python print('PID', gdb.selected_inferior().pid, flush=True)"
    Path("checks.gdb").write_text(f"{WATCH} --keep-going\ntbreak checkpoint if step == 4\nrun\n{ready}\n")
    options = ["--debugger", debugger, "-x", "checks.gdb", "--junit", "out.xml"]
    command = [sys.executable, "-m", "gpudiff", "run", *options, "--", steps, *arguments.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            yield process, next(int(line.split()[1]) for line in process.stdout if line.startswith(b"PID"))
        finally:
            process.kill()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("arguments", ["100000000 2", "4 2 idle"])
def test_a_terminated_run_reports_what_it_found_and_leaves_no_process(any_debugger, steps, arguments, send):
    with past_a_mismatch(any_debugger, steps, arguments) as (process, program):
        send(process.pid, signal.SIGTERM)
        assert process.wait(60) == 2
    report = Path("out.xml").read_text()
    assert "ended by SIGTERM" in report and "mismatch at hit 2" in report and is_gone(program)


def test_a_killed_run_leaves_no_process(gdb, steps):
    with past_a_mismatch(gdb, steps, "4 2 idle") as (process, program):
        process.kill()
        assert is_gone(program)
