"""`--record`, `run:DIR` and `gpudiff compare DIR1 DIR2`."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from support import tools
from support.debugger import debug

VERSION_1 = Path(__file__).with_name("recording-v1")
RECORD = "gpu-watch checkpoint values@n --record"
CALL = tools.line_of(Path(__file__).with_name("programs") / "steps.cpp", "checkpoint(values.data()")
FOLLOW = "gpu-watch checkpoint values@n run:"


def lines_of(folder):
    return [json.loads(line) for line in Path(folder, "hits.jsonl").read_text().splitlines()]


def write_recording(folder, hits):
    """From the documented format alone. Each hit is a watch, a number and an array."""
    arrays = Path(folder, "arrays")
    arrays.mkdir(parents=True)
    Path(folder, "manifest.json").write_text('{"format": "gpudiff-recording", "version": 1}')
    with open(Path(folder, "hits.jsonl"), "w") as file:
        for watch, number, array in hits:
            np.save("draft.npy", array)
            name = hashlib.sha256(Path("draft.npy").read_bytes()).hexdigest() + ".npy"
            shutil.move("draft.npy", arrays / name)
            entry = {
                "watch": watch,
                "hit": number,
                "array": name,
                "dtype": array.dtype.name,
                "shape": array.shape,
            }
            print(json.dumps(entry), file=file)


def test_numpy_opens_it_and_unchanged_data_is_stored_once(gdb, steps):
    watches = [f"{RECORD} kept", "gpu-watch checkpoint constant --record kept --name ../../outside"]
    debug(gdb, steps, [*watches, "run 5 0 growing"])
    lines = lines_of("kept")
    assert sorted((line["hit"], line["watch"]) for line in lines) == [
        (hit, watch) for hit in range(1, 6) for watch in ("../../outside", "values")
    ]
    for line in lines:
        path, step = Path("kept/arrays", line["array"]), line["hit"]
        right = np.arange(step, 8 + 2 * step) if line["watch"] == "values" else [1, 2, 3, 4]
        np.testing.assert_array_equal(np.load(path), np.float32(right))
        assert path.stem == hashlib.sha256(path.read_bytes()).hexdigest()
    assert len(list(Path("kept/arrays").iterdir())) == 6
    assert [path.name for path in Path().iterdir()] == ["kept"]


def test_following_a_recording(any_debugger, steps):
    out = debug(
        any_debugger,
        steps,
        [
            *(f"{RECORD} kept --name u", "run 6 0", "delete", f"{FOLLOW}kept"),
            "gpu-watch steps.cpp:checkpoint values run:kept --name u",
            *("run", "run 6 4", "run 5 0", "run 7 0", "ignore 2 4", "run 6 5"),
        ],
    )
    assert "no watch named 'values'. It has: u" in out[f"{FOLLOW}kept"]
    assert "6 hits, 6 matches, 0 mismatches\n" in out["run"]
    assert "mismatch at hit 4; the last match was hit 3" in out["run 6 4"]
    assert out["run 5 0"].count("fewer hits than recorded: run:kept goes on to hit 6") == 1
    assert "more hits than recorded" in out["run 7 0"] and "exited normally" not in out["run 7 0"]
    assert "mismatch at hit 5" in out["run 6 5"] and "1 of 16 differs" in out["run 6 5"]


def test_a_hit_that_was_not_recorded_is_no_pass(gdb, steps):
    commands = [f"{RECORD} kept --every 2", "run 6 0", "delete", f"{FOLLOW}kept", "run", "delete"]
    out = debug(gdb, steps, [*commands, f"{FOLLOW}kept --every 2", "run 6 3"])
    assert "lacks hit 1; its next is 2" in out["run"]
    assert "6 hits, 3 matches, 0 mismatches" in out["run 6 3"]


def test_skipped_hits_count_as_more_or_fewer(gdb, steps):
    commands = [f"{RECORD} kept --every 4", "run 6 0", "delete", f"{FOLLOW}kept --every 4"]
    out = debug(gdb, steps, [*commands, "run", "run 5 0", "run 7 0"])
    assert "than recorded" not in out["run"]
    assert "fewer hits than recorded: run:kept goes on to hit 6" in out["run 5 0"]
    assert "more hits than recorded: run:kept ends at hit 6" in out["run 7 0"]


def test_replaced_only_with_force_and_only_by_a_watch_that_works(gdb, steps):
    shutil.copytree(VERSION_1, "kept")
    Path("project").mkdir()
    Path("project/manifest.json").write_text("{}")
    same = f"shell diff -r kept {VERSION_1} && echo SAME"
    commands = [
        *(f"{RECORD} kept", f"{RECORD} project --force"),
        *("gpu-watch checkpoint typo@n --record kept --force", "run 2 0", same, "delete"),
        *(f"{RECORD} kept --force", f"{FOLLOW}kept", f"{RECORD} new", "run", "run 1 0"),
    ]
    out = debug(gdb, steps, commands)
    assert "Add --force" in out[f"{RECORD} kept"]
    assert "not a recording" in out[f"{RECORD} project --force"]
    assert "cannot evaluate 'typo'" in out["run 2 0"] and "SAME" in out[same]
    assert "cannot both record" in out[f"{FOLLOW}kept"]
    assert "already holds a recording" in out["run 1 0"]
    assert len(lines_of("new")) == 2
    assert len(lines_of("kept")) == len(list(Path("kept/arrays").iterdir())) == 1


def test_a_folder_never_holds_a_plain_recording_and_ranks(gdb, steps):
    shutil.copytree(VERSION_1, "plain")
    commands = [f"{RECORD} plain --force", f"{RECORD} ranks", "run 2 0"]
    assert "made without a launcher" in debug(gdb, steps, commands, env={"RANK": "0"})[0]
    assert not Path("plain/rank-0").exists()
    assert "one recording for each rank" in debug(gdb, steps, [f"{RECORD} ranks --force"])[0]


def test_a_killed_debugger_leaves_the_earlier_hits(gdb, steps, shell):
    kill = "python import os; os.kill(os.getpid(), 9)"
    debug(gdb, steps, [f"{RECORD} cut", "break checkpoint if step == 4", "run 9 0", kill])
    with open("cut/hits.jsonl", "a") as file:
        file.write('{"watch": "val')
    assert "values: 4 of 4 hits" in shell("compare", "cut", "cut").stdout


def test_a_full_disk_leaves_the_earlier_hits(gdb, steps, shell):
    limit = "python import resource; resource.prlimit({}, resource.RLIMIT_FSIZE, ({}, -1))"
    engine = "__import__('gpudiff_gdb.engine').engine._engine.child.pid"
    commands = [
        *(f"{RECORD} full", "break checkpoint if step == 3", "run 7 0"),
        *(limit.format(engine, 150), "continue", limit.format(engine, -1)),
        "python import signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN)",
        *(limit.format(0, "__import__('os').path.getsize('full/hits.jsonl') + 20"), "cont"),
        *(limit.format(0, -1), "c"),
    ]
    out = debug(gdb, steps, commands)
    assert "at hit 4; 3 hits are recorded" in out["continue"] and "File too large" in out["continue"]
    assert "could not check at hit 5" in out["cont"] and "earlier hits are intact" in out["cont"]
    assert [line["hit"] for line in lines_of("full")] == [1, 2, 3, 6, 7]
    assert shell("compare", "full", "full").returncode == 0


def test_version_1_stays_readable(gdb, steps, shell):
    watches = [f"{FOLLOW}{VERSION_1}", f"gpu-watch checkpoint particles run:{VERSION_1}"]
    out = debug(gdb, steps, [*watches, "run 3 0", "run 3 2"])
    assert out["run 3 0"].count("3 hits, 3 matches, 0 mismatches\n") == 2
    assert out["run 3 2"].count("mismatch at hit 2") == 2 and "id: 1" in out["run 3 2"]
    assert shell("compare", VERSION_1, VERSION_1).returncode == 0


def test_compare_names_the_first_divergence_and_shows_the_growth(shell):
    zeros = np.zeros(8, np.float32)
    errors = {"u": lambda hit: 2.0 ** (hit - 30) * (hit >= 30), "$v_{": lambda hit: float(hit >= 20)}
    write_recording("good", [(name, hit, zeros) for hit in range(1, 61) for name in errors])
    write_recording(
        "bad", [(name, hit, zeros + errors[name](hit)) for hit in range(1, 61) for name in errors]
    )
    done = shell("compare", "bad", "run:good", "--save", "first.npz")
    assert done.returncode == 1
    assert "First divergence: hit 20 of $v_{; the last match was hit 19" in done.stdout
    assert "u: 31 of 60 hits differ" in done.stdout and "1.07e+09" in done.stdout
    assert np.load("first.npz")["actual"].tolist() == [1] * 8
    report = json.loads(shell("compare", "bad", "good", "--json", "--atol", "1.5").stdout)
    assert (report["first_divergence"]["watch"], report["first_divergence"]["hit"]) == ("u", 31)
    assert [row["absolute"] for row in report["watches"][0]["hits"][29:33]] == [0, 2, 4, 8]


def test_plot(shell):
    image = pytest.importorskip("matplotlib.image")
    for folder, scale in (("good", 0.0), ("bad", 1.0)):
        write_recording(folder, [("$v_{$", hit, np.full(4, scale * (hit - 1))) for hit in range(1, 9)])
    assert shell("compare", "bad", "good", "--plot", "growth.png").returncode == 1
    assert image.imread("growth.png").std() > 0
    assert "--force" in shell("compare", "bad", "good", "--plot", "growth.png").stderr
    assert "Create it" in shell("compare", "bad", "absent", "--plot", "no/growth.png").stderr


@pytest.mark.parametrize(
    ("hits", "message"),
    [
        ([("u", 1, 4), ("u", 2, 4)], "other ends at hit 2, and good at hit 3"),
        ([("u", 1, 4), ("u", 3, 4)], "only good has 1 of the hits"),
        ([("u", 1, 4), ("u", 2, 5), ("u", 3, 4)], "the shapes differ: (5,) vs (4,)"),
        ([("w", 1, 4)], "only other has the watch w"),
    ],
)
def test_compare_reports_other_hits(shell, hits, message):
    write_recording("good", [("u", hit, np.zeros(4)) for hit in (1, 2, 3)])
    write_recording("other", [(watch, hit, np.zeros(size)) for watch, hit, size in hits])
    done = shell("compare", "other", "good")
    assert done.returncode == 1 and message in done.stdout


@pytest.mark.parametrize(
    ("other", "options", "status"),
    [
        (np.zeros(6), [], 0),
        (np.zeros((3, 2)), [], 1),
        (np.zeros((2, 6), np.float32), ["--dtype", "float64"], 0),
        (np.zeros(7), ["--shape", "2,3"], 1),
        (np.zeros(6), ["--shape", "7"], 2),
    ],
)
def test_compare_pairs_shapes_as_every_comparison_does(shell, other, options, status):
    write_recording("good", [("u", 1, np.zeros((2, 3)))])
    write_recording("other", [("u", 1, other)])
    assert shell("compare", "other", "good", *options).returncode == status


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("manifest.json", "1", "2", "Upgrade gpudiff"),
        ("manifest.json", "{", "", "is not a recording"),
        ("hits.jsonl", '"array": "', '"array": "../../', "line 1 of"),
        ("hits.jsonl", '"hit": 2', '"hit": null', "is damaged"),
    ],
)
def test_damage_is_an_error(shell, name, old, new, message):
    shutil.copytree(VERSION_1, "damaged")
    Path("damaged", name).write_text((VERSION_1 / name).read_text().replace(old, new))
    done = shell("compare", "damaged", VERSION_1)
    assert done.returncode == 2 and message in done.stderr


@pytest.fixture
def kept(gdb, steps):
    debug(gdb, steps, [f"{RECORD} kept", "run 4 0"])


@pytest.mark.parametrize("fault", [0, 3])
def test_each_inferior_follows_the_recording_from_its_start(gdb, steps, kept, fault):
    first = ["tbreak one_step<float> if step == 3", "run 4 0"]
    second = [f"add-inferior -exec {steps}", "inferior 2", f"run 4 {fault}"]
    out = debug(gdb, steps, [f"{FOLLOW}kept --keep-going", *first, *second, "inferior 1", "continue"])
    assert ("mismatch at hit 3; the last match was hit 2" in out.text) == bool(fault)
    summary = "7 matches, 1 mismatch (the first at hit 3)" if fault else "8 matches, 0 mismatches"
    assert f"8 hits, {summary}\n" in out["continue"]


def test_a_second_inferior_that_ends_early_is_reported(gdb, steps, kept):
    second = [f"add-inferior -exec {steps}", "inferior 2", "run 3 0", "inferior 1", "continue"]
    out = debug(gdb, steps, [f"{FOLLOW}kept", "tbreak before_the_end", "run 4 0", *second])
    assert "7 matches, 0 mismatches; fewer hits than recorded" in out["continue"]


def test_a_recording_holds_one_inferior(gdb, steps):
    second = [f"add-inferior -exec {steps}", "inferior 2", "run 9 0", "kill", "inferior 1", "continue"]
    out = debug(gdb, steps, [f"{RECORD} one", "tbreak before_the_end", "run 2 0", *second])
    assert "is recording inferior 1" in out["run 9 0"]
    assert [line["hit"] for line in lines_of("one")] == [1, 2]


def test_a_forked_child_counts_with_its_parent(gdb, steps):
    both = ["set detach-on-fork off", "set schedule-multiple on"]
    for watch in (f"{RECORD} both", f"{FOLLOW}both"):
        out = debug(gdb, steps, [*both, watch, "run 2 0 child", "inferior 1", "continue"])
    assert "4 hits, 4 matches, 0 mismatches\n" in out.text


@pytest.mark.parametrize(
    ("mark", "back"),
    [
        ("checkpoint", ["restart 1", "continue"]),
        ("record", ["reverse-continue"]),
        ("record", ["record goto begin", "continue"]),
    ],
)
def test_going_back_is_an_error_and_no_mismatch(gdb, steps, kept, mark, back):
    to_the_call = ["break one_step<float> if step == 2", "run 4 0", "delete 2", f"advance {CALL}"]
    out = debug(gdb, steps, [f"{FOLLOW}kept", *to_the_call, mark, "next", *back])
    assert "has gone back in time" in out[-1] and "MISMATCH" not in out.text
