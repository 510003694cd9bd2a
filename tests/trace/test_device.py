"""The searches on a real GPU. GPUDIFF_TRIALS sets how many faults of each kind are planted."""

import os
import random
import sys

import pytest

from support import tools, tracing
from support.debugger import debug
from support.tracing import FAULTS, PROGRAMS, listed, named

pytestmark = pytest.mark.gpu
TRIALS = int(os.environ.get("GPUDIFF_TRIALS", "1"))
MODES = ("eager", "graph")
SOLVER_KERNELS = ("advect", "diffuse", "react")
HEAT = tools.ROOT / "examples" / "trace" / "heat.cu"


@pytest.fixture(scope="session")
def solver():
    return tools.cuda_program(PROGRAMS / "solver.cu")


@pytest.fixture(scope="session")
def hazards():
    return tools.cuda_program(PROGRAMS / "hazards.cu")


@pytest.fixture(scope="session")
def transformer():
    library = tools.cuda_program(PROGRAMS / "planted.cu", "-shared", "-Xcompiler=-fPIC")
    return [sys.executable, PROGRAMS / "transformer.py", library]


@pytest.mark.parametrize("mode", MODES)
def test_a_healthy_solver_gives_no_finding(solver, mode):
    options = ("--nan", "--races", "--uninit", *tracing.search_for("wrong", [solver, mode, "reordered", 0]))
    results = tracing.trace([solver, mode, "none", 0], *options)
    assert (results["status"], results["unchecked"]) == ("clean", [])
    assert set(results["checked"].values()) == {48}
    assert listed(results, "noise").keys() == {"diffuse", "total"}


@pytest.mark.parametrize("trial", range(TRIALS))
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_solver_is_named(solver, fault, mode, trial):
    step, place = divmod(random.Random(f"{fault}{mode}{trial}").randrange(36), 3)
    launch = 4 * step + place + 1
    search = tracing.search_for(fault, [solver, mode, "reordered", 0])
    results = tracing.trace([solver, mode, fault, launch], *search)
    assert named(results) == [(FAULTS[fault][1], launch, SOLVER_KERNELS[place])]
    (finding,) = results["findings"]
    assert (finding["argument"], finding["launch"]["call"]) == (0, step + 1)
    assert finding["launch"]["source"].startswith("solver.cu:")
    assert fault == "race" or [it["index"] for it in finding["report"]["first"]] == [[3 * 256 + 77]]
    assert finding.get("shared", False) == (fault == "shared")


@pytest.mark.parametrize("mode", MODES)
def test_a_healthy_transformer_gives_no_finding(transformer, mode):
    results = tracing.trace([*transformer, mode, "none", 0])
    assert results["status"] == "clean"
    assert min(results["checked"].values()) > 0.9 * results["launches"] > 200


@pytest.mark.parametrize(
    ("fault", "mode"),
    [
        (fault, mode)
        for i, fault in enumerate(FAULTS)
        for mode in (MODES if TRIALS > 1 else [MODES[i % 2]])
        if fault != "shared"
    ],
)
def test_a_fault_in_the_transformer_is_named(transformer, fault, mode):
    # The graph holds the second step.
    calls = random.Random(fault + mode).choices(range(10 if mode == "graph" else 1, 19), k=TRIALS)
    search = tracing.search_for(fault, [*transformer, mode, "none", *calls])
    results = tracing.trace([*transformer, mode, fault, *calls], *search, *["--keep-going"] * (TRIALS > 1))
    first = {finding["process"]: finding for finding in reversed(results["findings"])}
    found = [first[name] for name in sorted(first, key=lambda name: (len(name), name))]
    wanted = [(FAULTS[fault][1], "planted", call) for call in calls]
    assert [(it["kind"], it["launch"]["kernel"], it["launch"]["call"]) for it in found] == wanted
    assert mode == "graph" or found[0]["launch"]["source"] == tools.line_of(
        PROGRAMS / "transformer.py", "# planted"
    )


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("variable", None),
        ("threads", None),
        ("streams", None),
        ("append", None),
        ("table", "pointers that are stored on the GPU"),
        ("hidden", "pointers that are stored on the GPU"),
        ("pinned", "memory of the host"),
        ("printf", "it prints"),
        ("waiting", "other work that did not finish"),
    ],
)
def test_a_repeat_never_harms_the_program(hazards, case, reason):
    results = tracing.trace([hazards, case], "--races")
    assert not named(results) and results["output"].splitlines()[-1] == "right"
    assert results["output"].count("said") == 3 * (case == "printf")
    assert any(reason in it["reason"] for it in results["unchecked"]) if reason else not results["unchecked"]


@pytest.mark.parametrize("case", ["threads", "streams"])
def test_streams_and_threads_do_not_make_runs_differ(hazards, case):
    results = tracing.trace([hazards, case], "--good", f"{hazards} {case}", "--uninit")
    assert (results["status"], results["unmatched"]) == ("clean", [])


@pytest.mark.parametrize(("case", "kernel"), [("fault", "increment"), ("hang", "await_flag")])
def test_the_launch_that_faults_or_hangs_is_listed(hazards, case, kernel):
    results = tracing.trace([hazards, case], "--nan", "--timeout", "8")
    assert results["status"] == "error"
    assert [(it["kernel"], it["finished"]) for it in results["last_launches"]] == [
        ("increment", True),
        (kernel, False),
    ]


def test_an_unwritten_index_that_faults_is_named(hazards):
    assert named(tracing.trace([hazards, "index"], "--uninit")) == [("uninitialised", 2, "gather")]


@pytest.mark.parametrize(
    ("bug", "kind", "kernel"),
    [
        ("edge", "diverged", "diffuse"),
        ("overflow", "nonfinite", "react"),
        ("barrier", "unrepeatable", "add_block_sums"),
        ("unset", "uninitialised", "add_block_sums"),
    ],
)
def test_the_example(bug, kind, kernel):
    heat = tools.cuda_program(HEAT)
    ((found_kind, _, found_kernel),) = named(tracing.trace([heat, bug], *["--good", heat] * (bug == "edge")))
    assert (found_kind, found_kernel) == (kind, kernel)


@pytest.mark.parametrize("mode", MODES)
def test_the_debugger_stops_after_the_guilty_launch(any_debugger, solver, mode):
    commands = [
        f"gpu-trace --good '{solver} {mode} reordered 0'",
        "gpu-compare arg:0 good:0 --exact --json",
        "gpu-compare arg:0 before:0 --json",
        "continue",
    ]
    shown = debug(any_debugger, solver, commands, arguments=[mode, "wrong", 11])
    assert "Stopped after launch 11" in shown[0]
    assert [it["index"] for it in shown.json(1)["first"]] == [[3 * 256 + 77]]
    assert not shown.json(2)["match"] and "exited normally" in shown[3]
