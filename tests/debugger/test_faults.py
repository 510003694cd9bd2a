"""Peers that die or freeze, Ctrl-C, full disks, and what is left afterwards."""

import os
import signal
import time

import pytest

from support import tools
from support.debugger import AT_STOP, Terminal, debug, is_gone
from support.planted import assert_finds_planted

SCRIPT = """
import numpy, pathlib, time
out = numpy.arange(1024, dtype="float32")
def slow(seconds):
    pathlib.Path(__file__).with_name("called").touch()
    time.sleep(seconds)
    return out + 1
"""
WORKS = "gpu-compare d_pool ref:out --json"


@pytest.fixture
def terminal(gdb, double, tmp_path):
    (tmp_path / "ref.py").write_text(SCRIPT)
    with Terminal(gdb, tools.double_program("routes.cpp"), env=double) as terminal:
        terminal.run(f"gpu-reference {tmp_path}/ref.py", *AT_STOP)
        terminal.pids = {name: part.get("pid") for name, part in terminal.json("gpu-status --json").items()}
        terminal.pids["program"] = int(terminal.run("python print(gdb.selected_inferior().pid)"))
        yield terminal


def start_slow_call(terminal, tmp_path, seconds=1000):
    terminal.child.sendline(f"gpu-compare d_pool ref:slow({seconds})")
    while not (tmp_path / "called").exists():
        assert terminal.child.isalive()
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("victim", "blow", "message"),
    [
        ("engine", signal.SIGKILL, "the engine has ended"),
        ("engine", signal.SIGSTOP, "the engine did not answer within 2 s"),
        ("reference", signal.SIGKILL, "the reference has ended"),
        ("reference", signal.SIGSTOP, "the reference did not answer within 2 s"),
    ],
)
def test_a_peer_fails_during_a_request(terminal, tmp_path, victim, blow, message):
    terminal.run("set gpu-compare timeout 2")
    start_slow_call(terminal, tmp_path)
    os.kill(terminal.pids[victim], blow)
    assert message in terminal.wait()
    terminal.run("set gpu-compare timeout 30", f"gpu-reference {tmp_path}/ref.py")
    assert_finds_planted(terminal.json(WORKS))
    assert is_gone(terminal.pids[victim])
    assert "FINISHED UNHARMED" in terminal.run("continue")


def test_the_program_is_killed_during_a_request(terminal, tmp_path):
    start_slow_call(terminal, tmp_path, seconds=1)
    os.kill(terminal.pids["program"], signal.SIGKILL)
    output = terminal.wait()
    assert "gpu-compare: " in output and "MATCH" not in output and "bug in gpudiff" not in output
    terminal.run("kill", "run")
    assert_finds_planted(terminal.json(WORKS))


def test_a_late_reply_is_not_taken_for_a_newer_one(terminal):
    assert "did not answer" in terminal.run("set gpu-compare timeout 0.3", "gpu-compare d_pool ref:slow(1)")
    terminal.run("set gpu-compare timeout 30", "shell sleep 1")
    assert_finds_planted(terminal.json(WORKS))


def test_ctrl_c_ends_the_wait_for_a_function_and_shows_progress(terminal, tmp_path):
    start_slow_call(terminal, tmp_path)
    terminal.child.expect(r"gpudiff: working, \d+ s")
    terminal.child.sendintr()
    assert "interrupted" in terminal.wait()
    assert_finds_planted(terminal.json(WORKS))
    assert "FINISHED UNHARMED" in terminal.run("continue")


def test_ctrl_c_ends_the_wait_for_a_script(terminal, tmp_path):
    (tmp_path / "endless.py").write_text(SCRIPT + "slow(1000)\n")
    terminal.child.sendline(f"gpu-reference {tmp_path}/endless.py")
    while not (tmp_path / "called").exists():
        time.sleep(0.01)
    terminal.child.sendintr()
    assert "interrupted" in terminal.wait()
    assert "MATCH" in terminal.run("gpu-compare d_pool d_plain")


def test_ctrl_c_ends_the_wait_for_the_gpu(gdb, double, good):
    with Terminal(gdb, tools.double_program("routes.cpp"), arguments=["stuck"], env=double) as terminal:
        terminal.run(*AT_STOP)
        terminal.child.sendline(f"gpu-compare d_plain {good}")
        terminal.child.expect("waiting for the GPU")
        terminal.child.sendintr()
        assert "interrupted" in terminal.wait()
        assert "in main" in terminal.run("frame")
        assert_finds_planted(terminal.json(f"gpu-compare d_plain {good} --no-sync --json"))
        assert "FINISHED UNHARMED" in terminal.run("continue")


def test_no_progress_in_batch(gdb, tmp_path):
    (tmp_path / "ref.py").write_text(SCRIPT)
    session = debug(gdb, None, [f"gpu-reference {tmp_path}/ref.py", "gpu-compare ref:slow(1.5) ref:slow(0)"])
    assert session[1].startswith("MATCH") and session[1].count("\n") == 1


def test_a_disk_that_fills_during_a_dump(gdb, tmp_path):
    (tmp_path / "old.npy").write_text("precious")
    limit = "python import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, -1))"
    commands = [
        limit,
        *AT_STOP,
        f"gpu-dump p@50000 --dtype int8 --strides 0 --shape 50000 {tmp_path}/fits.npy",
        f"gpu-dump --force p@1000000 --strides 0 {tmp_path}/old.npy",
        "gpu-compare heap good --json",
    ]
    session = debug(gdb, tools.host_program("host.cpp"), commands)
    assert "nothing was written" in session[-2]
    assert {path.name: path.stat().st_size for path in tmp_path.iterdir()} == {
        "old.npy": 8,
        "fits.npy": 50128,
    }
    assert_finds_planted(session.json(-1))


@pytest.mark.parametrize("ending", ["quit", "killed"])
def test_nothing_outlives_the_debugger(terminal, gdb, private_sockets, ending):
    owners = [str(pid) for pid in (terminal.child.pid, terminal.pids["program"])]
    if ending == "quit":
        terminal.child.sendline("quit")
    else:
        terminal.child.kill(signal.SIGKILL)
    terminal.child.wait()
    assert all(is_gone(terminal.pids[name]) for name in ("engine", "reference"))
    assert debug(gdb, None, ["gpu-status --json"]).json(0)["engine"]["ok"]
    assert not [name for name in os.listdir(private_sockets) if name.rpartition("-")[2] in owners[:1]]


def test_two_debuggers_side_by_side(terminal, gdb, double, tmp_path):
    (tmp_path / "other.py").write_text("import numpy\nout = numpy.zeros(1024)\n")
    other = debug(
        gdb,
        tools.double_program("routes.cpp"),
        [f"gpu-reference {tmp_path}/other.py", *AT_STOP, WORKS],
        env=double,
    )
    assert other.json(WORKS)["mismatches"] == 1024
    assert_finds_planted(terminal.json(WORKS))


def test_ten_thousand_comparisons_grow_nothing(terminal):
    def use(pid):
        with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/statm") as memory:
            return (
                len(os.listdir(f"/proc/{pid}/fd")),
                len(maps.readlines()),
                int(memory.read().split()[1]) * 4096,
            )

    def after(count):
        operands = ["d_plain ref:out", "d_plain d_interior --no-sync", "h_pinned d_plain --no-sync"] * 3 + [
            "d_pool ref:out"
        ]
        terminal.child.timeout = 900
        terminal.run(
            f"python [gdb.execute('gpu-compare ' + words, to_string=True) and 0 for words in {operands} * "
            f"{count // 10}]"
        )
        return [
            use(pid)
            for pid in (
                terminal.child.pid,
                *(terminal.pids[name] for name in ("engine", "reference", "program")),
            )
        ]

    for before, later in zip(after(500), after(10_000), strict=True):
        assert later[0] <= before[0] + 1 and later[1] <= before[1] + 8 and later[2] <= before[2] + (4 << 20)
