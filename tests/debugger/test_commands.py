"""The commands on host memory, under gdb and cuda-gdb."""

import json

import numpy as np
import pytest

import gpudiff
from support import tools
from support.debugger import AT_STOP, debug
from support.planted import assert_finds_planted, planted, ramp


@pytest.fixture(scope="module")
def host():
    return tools.host_program("host.cpp")


def reports(debugger, program, operands, **options):
    commands = [f"gpu-compare --json {words}" for words in operands]
    session = debug(debugger, program, [*AT_STOP, *commands, "delete", "continue"], **options)
    session.assert_unharmed()
    return [session.json(command) for command in commands]


def test_every_form_of_operand_finds_the_same(any_debugger, host, good, tmp_path):
    with open(tmp_path / "with space.NPZ", "wb") as file:
        np.savez(file, values=ramp(), other=ramp(3))
    np.savetxt(tmp_path / "table.csv", ramp().reshape(32, 32), delimiter=",")
    ramp().tofile(tmp_path / "raw@1")
    np.save(tmp_path / "columns.npy", np.asfortranarray(ramp().reshape(32, 32)))
    forms = [
        "heap good",
        "stack good",
        "global good",
        "matrix good",
        "p good",
        "p@n good",
        "*p@n good",
        "p[0]@1024 good",
        "p@(rows, n / rows) good",
        "(const float *) untyped@n good",
        "(FloatPointer) untyped@n good",
        "untyped good",
        "untyped@n good --dtype F32",
        "typed good",
        "(p + 0)@n good",
        "p good._M_impl._M_start --shape rows,32",
        "-- p good",
        f"p {good}",
        f"p file:{good}",
        f'p "{tmp_path}/with space.NPZ":values',
        f"p {tmp_path}/table.csv",
        f"matrix file:{tmp_path}/raw@1",
        "matrix ~/columns.npy",
        "p ~/columns.npy",
    ]
    for form, report in zip(
        forms, reports(any_debugger, host, forms, env={"HOME": str(tmp_path)}), strict=True
    ):
        assert_finds_planted(report)
        assert report["warnings"] == [], form


def test_layout_options(any_debugger, host):
    sliced, strided, reversed_, column_major, bytes_, broadcast = reports(
        any_debugger,
        host,
        [
            "matrix good --slice 15:,20::11",
            "p@(16,8) --strides 64,4 (&good._M_impl._M_start[0])@(16,8) --ref-strides 64,4",
            "(p+1023)@n --strides -1 (good._M_impl._M_start+1023) --ref-strides -1",
            "p@(32,32) --order F good --ref-order F",
            "heap good --dtype uint8 --ref-dtype uint8",
            "(p+7)@5 --strides 0 7",
        ],
    )
    assert (sliced["count"], [item["index"] for item in sliced["first"]]) == (34, [[15, 20], [31, 31]])
    assert [item["index"] for item in strided["first"]] == [[0, 0]]
    assert [item["index"] for item in reversed_["first"]] == [[0], [523], [1023]]
    assert [item["index"] for item in column_major["first"]] == [[0, 0], [20, 15], [31, 31]]
    assert (bytes_["count"], bytes_["mismatches"]) == (
        4096,
        (planted().view("u1") != ramp().view("u1")).sum(),
    )
    assert broadcast["match"]


def test_rule_options_and_numbers(any_debugger, host):
    found = reports(
        any_debugger,
        host,
        [
            "heap good --atol 2",
            "heap good --rtol=0.011 --atol 1",
            "heap good --exact --show 1",
            "p@2 1",
            "-1 p@2",
            "big 9223372036854775807",
            "waves waves",
            "scale 2",
            "empty empty",
            "p@0 0",
        ],
    )
    assert [report["mismatches"] for report in found] == [1, 0, 3, 0, 2, 2, 0, 0, 0, 0]
    assert len(found[2]["first"]) == 1
    assert "empty" in found[-1]["warnings"][0]


def test_structs_are_compared_field_by_field(any_debugger, host, tmp_path):
    np.save(tmp_path / "points.npy", np.array([[i, 1, 2 + (i == 4)] for i in range(10)], "f4"))
    mixed, plain = reports(any_debugger, host, ["particles other_particles", f"points {tmp_path}/points.npy"])
    assert mixed["fields"] == {"x": 0, "id": 1, "mass": 1}
    assert [item["index"] for item in mixed["first"]] == [[3, 2], [7, 1]]
    assert mixed["worst"] == {"index": [3, 2], "actual": 6, "expected": 100}
    assert plain["first"] == [{"index": [4, 2], "actual": 2, "expected": 3}]


def test_arrays_larger_than_a_piece(gdb, host, tmp_path):
    count = 40_000_000
    np.save(tmp_path / "large.npy", np.asfortranarray(ramp(count).reshape(4000, 10000)))
    for report in reports(gdb, host, ["heap good", f"heap {tmp_path}/large.npy"], arguments=[count]):
        assert_finds_planted(report, count)


def test_text_variables_and_settings(any_debugger, host):
    session = debug(
        any_debugger,
        host,
        [
            *AT_STOP,
            "gpu-compare matrix good --show 2",
            "print $gpu_mismatches",
            "print $gpu_first",
            "gpu-compare (p+$gpu_first+1)@9 (good._M_impl._M_start+1)",
            "print $gpu_first + 0",
            "gpu-compare nothing good",
            "print $_isvoid($gpu_mismatches) && $_isvoid($gpu_first)",
            "set gpu-compare atol 2",
            "set gpu-compare show 0",
            "set gpu-compare atol many",
            "show gpu-compare",
            "gpu-compare heap good --json",
            "gpu-compare heap good --json --exact",
            "help gpu-compare",
            "gpu-dump --help",
        ],
    )
    lines = session["gpu-compare matrix good --show 2"].splitlines()
    assert lines[0] == "MISMATCH  3 of 1,024 differ (0.293%)    matrix vs good"
    assert {"  [15, 20]       505         500            5", "  worst   [15, 20]: 505 vs 500"} <= set(lines)
    assert [session.value(f"print ${name}") for name in ("gpu_mismatches", "gpu_first", "gpu_first + 0")] == [
        "3",
        "0",
        "-1",
    ]
    assert session[6].startswith("MATCH  9 elements") and session[6].count("\n") == 1
    assert session.value(9) in ("1", "true")
    assert "takes a finite number" in session["set gpu-compare atol many"]
    assert "atol: 2 " in session["show gpu-compare"]
    assert [session.json("gpu-compare heap good --json")[key] for key in ("mismatches", "first")] == [1, []]
    assert session.json("gpu-compare heap good --json --exact")["mismatches"] == 3
    assert "Usage: gpu-compare [OPTIONS] ACTUAL EXPECTED" in session["help gpu-compare"]
    assert "--force" in session["gpu-dump --help"]


def test_in_a_list_of_breakpoint_commands(any_debugger, host, tmp_path):
    script = tmp_path / "script.gdb"
    script.write_text("break stop_here\ncommands\ngpu-compare global[10]@1 11 --json\ncontinue\nend\nrun\n")
    session = debug(any_debugger, host, [f"source {script}"])
    assert [json.loads(line)["match"] for line in session.text.splitlines() if line.startswith("{")] == [
        False,
        True,
        False,
    ]
    session.assert_unharmed()


def test_print(any_debugger, host):
    session = debug(
        any_debugger,
        host,
        [
            *AT_STOP,
            "gpu-print matrix --json",
            "gpu-print big --json",
            "gpu-print good --slice 0:2 --json",
            "gpu-print matrix",
            "gpu-print particles --json",
        ],
    )
    matrix, big, part = (session.json(index) for index in (3, 4, 5))
    assert (matrix["min"], matrix["max"]) == (
        {"value": 1, "index": [0, 0]},
        {"value": 1025, "index": [31, 31]},
    )
    assert [matrix["mean"], matrix["deviation"]] == pytest.approx([planted().mean(), planted().std()])
    assert (big["min"]["value"], big["max"]) == (-(2**63), {"value": 2**63 - 1, "index": [0]})
    assert (part["count"], part["zeros"]) == (2, {"count": 1, "first": [0]})
    assert "  [31, 0]  992  993  994  ...  1021  1022  1025" in session[6]
    assert session.json(7)["fields"]["mass"]["max"] == {"value": 198, "index": [99, 2]}


def test_dump_and_save(any_debugger, host, tmp_path):
    suffixes = ["npy", "npz", "safetensors", "csv", "bin"]
    session = debug(
        any_debugger,
        host,
        [
            f"cd {tmp_path}",
            *AT_STOP,
            *(f"gpu-dump matrix all.{suffix}" for suffix in suffixes),
            "gpu-dump good all.npy",
            "gpu-dump p@3 forced.npy",
            "gpu-dump --force good forced.npy",
            "gpu-dump a=(const float *) untyped@4 particles several.npz",
            "gpu-dump matrix --order F --slice 1:3 part.npy",
            "gpu-dump p@n --dtype bf16 small.npy",
            "gpu-compare untyped@n --dtype bf16 small.npy --json",
            "gpu-dump p@100000000000 never.npy",
            "gpu-compare matrix good --save wrong.npz",
            "gpu-compare particles other_particles --save fields.npz",
        ],
    )
    assert np.load(tmp_path / "all.npy").tobytes() == planted().tobytes()
    for suffix in suffixes:
        assert gpudiff.compare(
            planted().reshape(32, 32),
            f"file:{tmp_path}/all.bin" if suffix == "bin" else tmp_path / f"all.{suffix}",
            exact=True,
        ).match
    assert "--force" in session["gpu-dump good all.npy"]
    assert np.array_equal(np.load(tmp_path / "forced.npy"), ramp())
    several = np.load(tmp_path / "several.npz")
    assert (several["a"].tolist(), several["particles.id"].tolist()) == ([1, 1, 2, 3], list(range(100)))
    assert np.array_equal(np.load(tmp_path / "part.npy"), planted().reshape(32, 32).T[1:3])
    assert (
        session.json("gpu-compare untyped@n --dtype bf16 small.npy --json")["dtypes"]["expected"]
        == "bfloat16"
    )
    assert not (tmp_path / "never.npy").exists()
    assert {key: value.tolist() for key, value in np.load(tmp_path / "wrong.npz").items()} == {
        "index": [[0, 0], [15, 20], [31, 31]],
        "actual": [1, 505, 1025],
        "expected": [0, 500, 1023],
    }
    fields = np.load(tmp_path / "fields.npz")
    assert (fields["id.expected"].tolist(), fields["mass.index"].tolist()) == ([-1], [[3, 2]])


def test_snapshots_outlive_the_run_and_the_engine(any_debugger, host):
    session = debug(
        any_debugger,
        host,
        [
            *AT_STOP,
            "gpu-snapshot before global",
            "gpu-snapshot crowd particles",
            "run",
            "continue",
            "python import gpudiff_gdb.engine; gpudiff_gdb.engine.stop()",
            "gpu-compare global snap:before --json",
            "gpu-compare other_particles snap:crowd --json",
            "gpu-compare global snap:befor",
        ],
    )
    assert session.json(-3)["first"] == [{"index": [10], "actual": 11, "expected": 10}]
    assert session.json(-2)["fields"] == {"x": 0, "id": 1, "mass": 1}
    assert "Did you mean before?" in session[-1]


BAD_INPUT = {
    "heap good --rtoll 1": "unknown option --rtoll. Did you mean --rtol?",
    "heap good --rtol": "needs a value",
    "heap good --rtol -1": "0 or more",
    "heap good --show many": "a whole number",
    "heap good --exact --atol 1": "only one of them",
    "heap good --dtype flaot32": "unknown dtype 'flaot32'. Did you mean float32?",
    "heap good --slice 2000:": "selects nothing",
    "heap good --slice 1,2": "more axes",
    "heap good --strides 1,2,3 --shape 32,32": "needs 2 strides",
    "heap good --shape 5,5": "--shape is (5, 5)",
    "heap": "an operand is missing",
    "p + 1 good": "parentheses",
    "heap good -rtol 1": "two dashes: --rtol",
    "p @ n good": "POINTER@COUNT with no spaces",
    "heap, good": "Only a space goes between operands",
    "heap[0:4] good": "write: heap --slice 0:4",
    "matrix[:, 3] good": "write: matrix --slice :,3",
    "p@[32,32] good": "N or (ROWS, COLUMNS)",
    "p@(3 good": "closing ) is missing",
    "p@ good": "a number is missing",
    "nothing good": 'No symbol "nothing"',
    "heap mine.py": "start it with `gpu-reference mine.py`",
    "null@4 0": "null",
    "wild@4 0": "does not point to memory",
    "guarded@4 0": "does not point to memory",
    "p@*guarded 0": "would read zeros",
    "p@negative 0": "negative",
    "p@1.5 0": "not an integer",
    "p@99999999999999999999999 0": "larger than any memory",
    "p@(1L<<40,1L<<40) 0": "larger than any memory",
    "p@10000000000 0": "past the end of the program's mapped memory",
    "heap@1025 0": "past the end of its own elements",
    "heap --strides -1 0": "before the start",
    "p@10 good": "the sizes differ: p has 10 elements, (10,); good has 1,024 elements, (1024,)",
    "matrix p@(16,64)": "the shapes differ",
    "p scale": "scale is a single value",
    "p p": "the extent of p is not known",
    "untyped@4 0": "no element type",
    "main good": "function",
    "heap missing.npy": "missing.npy",
    "heap cut.npy": "cut",
    "heap raw.bin": "not a whole number",
    "heap file:raw.bin": "not a whole number",
    "heap ref:out": "no reference is running",
    "heap ref:": "needs a name",
    "heap snap:none": "no snapshot",
    "heap run:old": "only gpu-watch",
}


def test_bad_input_gives_one_clear_error(any_debugger, host, good, tmp_path):
    (tmp_path / "cut.npy").write_bytes(good.read_bytes()[:-5])
    (tmp_path / "raw.bin").write_bytes(b"12345")
    commands = [f"gpu-compare --json {words}" for words in BAD_INPUT]
    early = ["gpu-compare global 0", "gpu-compare heap good"]
    session = debug(
        any_debugger,
        host,
        [f"cd {tmp_path}", *early, *AT_STOP, *commands, "gpu-compare heap good --json", "delete", "continue"],
    )
    for command, words in zip(commands, BAD_INPUT.values(), strict=True):
        assert list(session.json(command)) == ["error"], command
        assert words in session.json(command)["error"], command
        assert "Traceback" not in session[command]
    assert all("program is not running" in session[command] for command in early)
    assert_finds_planted(session.json(-3))
    session.assert_unharmed()


def test_an_optimised_out_value(any_debugger):
    commands = ["break stop_here", "run", "up", "gpu-compare argv 0", "gpu-compare global@argc 0"]
    session = debug(any_debugger, tools.host_program("host.cpp", "-O2", "-fno-ipa-pure-const"), commands)
    assert all("optimi" in session[command] for command in commands[3:])
