"""Looking changes nothing, and a program that never uses CUDA notices nothing."""

import json
import re
import subprocess

import pytest

from support import tools
from support.debugger import AT_STOP, debug
from support.planted import assert_finds_planted


@pytest.fixture
def bystander(double_debugger, double):
    def run(case, commands, env=None):
        session = debug(
            double_debugger,
            tools.double_program("bystanders.cpp"),
            commands,
            arguments=[case],
            env=double | (env or {}),
        )
        session.assert_unharmed()
        return session

    return run


@pytest.fixture
def staged(good):
    """It takes three calls into the program."""
    return f"gpu-compare d_pool {good} --json"


@pytest.mark.parametrize("case", ["many", "blocked", "sleeping", "timers", "pending", "errno"])
def test_the_program_stands_still_and_then_runs_on(bystander, staged, case):
    watched = ["print progress", "info all-registers", "thread apply all -q bt 1"]
    session = bystander(
        case, ["break stop_here", "run", *watched[:2], staged, staged, *watched[:2], "continue"]
    )
    assert_finds_planted(session.json(staged))
    assert session.json(staged)["routes"]["actual"] == "staged"
    for command in watched[:2]:
        assert len({re.sub(r"^\$\d+", "", output) for output in session.all(command)}) == 1


def test_no_simultaneous_hit_is_lost_or_repeated(bystander, double_debugger, staged, tmp_path):
    if "(GDB) 18." in tools.run(double_debugger, "--version"):
        pytest.skip("this gdb drops the `continue` of simultaneous hits without the plugin too")
    (tmp_path / "script").write_text(f"break stop_here\ncommands\nsilent\n{staged}\ncontinue\nend\nrun\n")
    session = bystander("simultaneous", [f"source {tmp_path}/script"])
    reports = [json.loads(line) for line in session.text.splitlines() if line.startswith("{")]
    assert [report["mismatches"] for report in reports] == [3] * 20


@pytest.mark.parametrize(
    "env", [{}, {"MALLOC_ARENA_MAX": "1", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}]
)
def test_inside_malloc(bystander, good, env):
    command = f"gpu-compare d_plain {good} --json"
    session = bystander(
        "malloc",
        ["break stop_here", "run", "break mmap thread 1", "continue", command, "delete", "continue"],
        env,
    )
    assert_finds_planted(session.json(command))
    # With one arena, the helper cannot run at all.
    assert ("does not answer" in str(session.json(command)["warnings"])) == bool(env)


@pytest.mark.parametrize("caught", ["syscall 1", "fork"])  # Some builds of gdb lack the name: write.
def test_at_a_catchpoint_the_system_call_survives(bystander, good, caught):
    command = f"gpu-compare d_plain {good} --json"
    session = bystander(
        "syscalls", ["break stop_here", "run", f"catch {caught}", "continue", command, "delete", "continue"]
    )
    assert_finds_planted(session.json(command))
    assert "inside a system call" in str(session.json(command)["warnings"])


def test_the_debugger_is_as_it_was(bystander, staged):
    state = [
        "thread",
        "frame",
        "info breakpoints",
        "show unwindonsignal",
        "show language",
        "show print thread-events",
        "show backtrace limit",
        "show scheduler-locking",
    ]
    session = bystander(
        "blocked",
        [
            "break stop_here",
            "run",
            "break malloc",
            "break ppoll",
            "disable 3",
            "enable count 3 2",
            "catch syscall ppoll",
            "watch progress",
            "set backtrace limit 20",
            "thread 7",
            "up",
            "set language fortran",
            *state,
            staged,
            *state,
            "set language auto",
            "delete",
            "thread 1",
            "finish",
            "next",
            "continue",
        ],
    )
    assert_finds_planted(session.json(staged))
    for command in state:
        assert len(set(session.all(command))) == 1, command
    assert "blocked_threads" in session["finish"] and "scoped_lock" in session["next"]


def test_scheduler_locking_does_not_hold_the_helper(gdb, double, staged):
    commands = ["break stop_here", "run", "set scheduler-locking on", staged, "show scheduler-locking"]
    session = debug(gdb, tools.double_program("bystanders.cpp"), commands, arguments=["errno"], env=double)
    assert session.json(staged)["routes"]["actual"] == "staged"
    assert '"on"' in session[-1]


def test_a_command_in_a_thread_that_has_ended_says_so(gdb, tmp_path):
    source = tmp_path / "brief.cpp"
    source.write_text(
        "#include <thread>\nfloat x[4];\nvoid work() {}\nint main() { std::thread(work).join(); }\n"
    )
    commands = ["break work", "run", "set scheduler-locking on", "continue", "gpu-compare x 0"]
    assert "the selected thread has ended" in debug(gdb, tools.host_program(source), commands)[-1]


def test_a_program_with_its_own_zeromq(double_debugger, double, staged):
    session = debug(
        double_debugger,
        tools.double_program("own_zmq.cpp", "-rdynamic"),
        [*AT_STOP, staged, "continue"],
        env=double,
    )
    assert_finds_planted(session.json(staged))
    session.assert_unharmed()


@pytest.mark.parametrize(
    ("flags", "before"),
    [
        ((), ["set startup-with-shell off"]),
        ((), ["set exec-wrapper env LD_PRELOAD=libm.so.6"]),
        (("-fsanitize=address",), ["set environment ASAN_OPTIONS detect_leaks=0"]),
    ],
)
def test_the_helper_gets_in_at_every_run(double_debugger, double, staged, flags, before):
    commands = [*AT_STOP, staged, "run", staged, "continue"]
    session = debug(
        double_debugger, tools.double_program("routes.cpp", *flags), commands, before=before, env=double
    )
    for index in (3, 5):
        assert (session.json(index)["routes"]["actual"], session.json(index)["warnings"]) == ("staged", [])
    session.assert_unharmed()


def test_the_helper_follows_exec(double_debugger, double, staged):
    program = tools.double_program("routes.cpp")
    session = debug(
        double_debugger, "/usr/bin/env", [*AT_STOP, staged, "continue"], arguments=[program], env=double
    )
    assert (session.json(staged)["routes"]["actual"], session.json(staged)["warnings"]) == ("staged", [])
    session.assert_unharmed()


@pytest.mark.parametrize(
    ("mode", "flags", "before"),
    [
        ("fork", (), []),
        ("exec", (), []),
        ("pthread_exit", (), []),
        ("plain", ("-static", "-DSTATIC"), []),
        ("plain", ("-fsanitize=address",), ["set environment ASAN_OPTIONS detect_leaks=0"]),
        ("fork", (), ["set exec-wrapper env WRAPPED=1 LD_PRELOAD=libm.so.6"]),
        ("fork", (), ["set environment LD_PRELOAD libm.so.6"]),
        ("plain", (), ["set startup-with-shell off"]),
    ],
)
def test_a_program_without_cuda_notices_nothing(any_debugger, good, mode, flags, before):
    program, command = tools.host_program("innocent.cpp", *flags), f"gpu-compare data {good} --json"
    session = debug(
        any_debugger,
        program,
        ["break stop_here", "run", command, "gpu-status", "continue", "run", "continue"],
        arguments=[mode],
        before=before,
    )
    options = [word for line in before for word in ("-iex", line)]
    alone = subprocess.run(
        [
            any_debugger,
            "-nx",
            "-batch",
            *options,
            "-ex",
            "break stop_here",
            "-ex",
            "run",
            "--args",
            program,
            mode,
        ],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout

    def comparable(text):
        return sorted(
            re.sub(r"process \d+", "", line)
            for line in text.splitlines()
            if not re.match("Breakpoint 1 at|SEEN (_|LINES|COLUMNS)=", line)
        )

    assert comparable(session[1]) == comparable(session[-2]) == comparable(alone)
    assert "SEEN pages of 4096" in session[1]
    assert_finds_planted(session.json(command))
    assert ("linked statically" if "-static" in flags else "has not yet") in session["gpu-status"]
    session.assert_unharmed()
