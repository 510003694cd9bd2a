"""A program sees the same with gpudiff as without it, with and without comparisons."""

import re
import sys
from pathlib import Path

import gpudiff
from gpudiff.cli.initfiles import loader
from support import lockstep, tools
from support.debugger import debug
from support.planted import assert_finds_planted

# Functions of libc whose use a program could notice, since they change what the whole process shares.
STATEFUL = re.compile(
    r"s?rand(om)?|(init|set)state|[dlms]rand48|seed48|lcong48|strfry|strtok|getopt.*|(local|gm|c|asc)time|tzset"
    r"|setlocale|(set|put|unset|clear)env|signal|sigaction|sigprocmask|umask|f?chdir|alarm|setitimer|setrlimit"
    r"|mallopt|setv?buf|tmpnam|inet_ntoa|getpw(uid|nam)|getgr(gid|nam)|gethostby.*|nice|setsid|openlog"
)
ACCOUNTED_FOR = {
    "rand": "redirected; see own_random.hpp",
    "srand": "redirected",
    "getpwuid": "ZeroMQ's filters on users, which we do not set",
    "getgrgid": "the same",
    "inet_ntoa": "UDP alone",
    "nice": "a priority for ZeroMQ's threads, which we do not set",
}


def seen(text):
    lines = [line for line in text.splitlines() if line.startswith("SEEN")]
    assert "FINISHED UNHARMED" in text and len(lines) == 13, text
    return lines


def interruptions(text):
    return int(re.search(r"INTERRUPTED (\d+)", text)[1])


def test_under_a_debugger(double_debugger, double, good):
    program = tools.double_program("observant.cpp")
    start = ["break never_stops if i < 0", "break stop_here", "run"]
    words = [word for command in [*start, "continue"] for word in ("-ex", command)]
    alone = tools.run(double_debugger, "-nx", "-batch", *words, "--args", program, "plain")

    def with_gpudiff(*commands):
        return debug(double_debugger, program, commands, arguments=["plain"], env=double)

    compare = [f"gpu-compare {name}@1024 {good} --json" for name in ("d_plain", "d_pool")]
    loaded, compared = with_gpudiff(*start, "continue"), with_gpudiff(*start, *compare, "continue")
    watched = with_gpudiff("gpu-watch stop_here d_pool@1024 --finite", "run")
    for command in compare:
        assert_finds_planted(compared.json(command))
    assert "1 hit, 1 match" in watched.text
    assert seen(alone) == seen(loaded.text) == seen(compared.text) == seen(watched.text)
    # cuda-gdb always stops every thread, and how many stops find this one waiting is chance.
    if interruptions(alone) == 0:
        assert interruptions(loaded.text) == interruptions(compared.text) == 0


def test_with_libgpudiff():
    program = tools.double_program("observant.cpp", "-DLOCKSTEP", *lockstep.flags())
    with lockstep.Stage() as stage:
        reference = stage.start(
            program, "check", env=lockstep.AS_REFERENCE | {"PARTNER_ENDS": "1"}, typed=True
        )
        actual = stage.start(program, "check", env={"PARTNER_ENDS": "1"}, typed=True)
        for side in (actual, reference):
            side.expect("WAITING")
        for side in (reference, actual):
            side.type("")
            side.end()
        assert "gpudiff:" not in actual.output + reference.output
        assert seen(tools.run(program, "plain")) == seen(reference.output) == seen(actual.output)


def test_with_publish():
    def draws(call):
        code = f"""
import ctypes, random, numpy as np, gpudiff
libc = ctypes.CDLL(None)
libc.srand(1), random.seed(2), np.random.seed(3)
{call}
print(libc.rand(), random.random(), np.random.rand())
"""
        with lockstep.Stage() as stage:
            side = stage.python(code)
            side.end()
            return side.output

    assert draws("gpudiff.publish(a=np.ones(3)); gpudiff.compare(np.ones(3), np.ones(3))") == draws("")


def test_the_programs_own_zeromq_still_draws_from_libc():
    code = """
import ctypes, sys, numpy as np, gpudiff, gpudiff._core
libc = ctypes.CDLL(None)
path = next(line.split()[-1] for line in open("/proc/self/maps") if "libzmq" in line)
zmq = ctypes.CDLL(path)
zmq.zmq_ctx_new.restype = ctypes.c_void_p
if sys.argv[1] == "publish":
    gpudiff.publish(a=np.ones(3))
libc.srand(1)
zmq.zmq_socket(ctypes.c_void_p(zmq.zmq_ctx_new()), 6)
print(libc.rand())
"""
    assert tools.run(sys.executable, "-c", code, "publish") == tools.run(sys.executable, "-c", code, "plain")


def test_no_other_state_of_libc_is_in_reach():
    ours = [
        *(path for path in (loader().parent / "lib").glob("*.so") if "bridge" not in path.name),
        Path(gpudiff.library_dir()) / "libgpudiff.so",
    ]
    zeromq = re.search(r"libzmq\S* => (\S+)", tools.run("ldd", ours[-1]))[1]
    for library in [*ours, zeromq]:
        imported = set(re.findall(r" U (\w+)", tools.run("nm", "-D", library)))
        assert imported, library
        assert set(filter(STATEFUL.fullmatch, imported)) <= set(ACCOUNTED_FOR), library
