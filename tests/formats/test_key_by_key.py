"""`gpudiff compare` on whole files."""

import json

import numpy as np
import pytest

from formats.support import save
from gpudiff.cli import main

RAMP = np.arange(12, dtype=np.float32).reshape(3, 4)


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(["compare", *words]), "".join(capsys.readouterr()))


def test_a_line_each_then_the_first_mismatch_then_the_lone_keys(compare):
    np.savez("a.npz", z=RAMP, y=RAMP + 1, x=RAMP + 2, wide=RAMP.T, new=RAMP)
    save("b.safetensors", old=RAMP, wide=RAMP, x=RAMP, y=RAMP, z=RAMP)
    status, text = compare("a.npz", "b.safetensors", "--save", "wrong.npz")
    lines = text.splitlines()
    assert status == 1
    assert [line.split()[:2] for line in lines[:4]] == [
        ["MATCH", "z"],
        ["MISMATCH", "y"],
        ["MISMATCH", "x"],
        ["MISMATCH", "wide"],
    ]
    assert "the shapes differ" in lines[3]
    assert "a.npz:y vs b.safetensors:y" in lines[5]
    assert "a.npz:x" not in text
    assert lines[-3:] == ["Only in a.npz: new", "Only in b.safetensors: old", "1 of 6 arrays match."]
    assert np.load("wrong.npz")["actual"].tolist() == (RAMP + 1).ravel().tolist()

    found = json.loads(compare("a.npz", "b.safetensors", "--json")[1])
    assert (found["match"], found["only_actual"], found["only_expected"]) == (False, ["new"], ["old"])
    assert [row["report"] and row["report"]["mismatches"] for row in found["arrays"]] == [0, 12, 12, None]


def test_a_group_of_keys_stands_for_a_file(compare):
    np.savez("wrapped.npz", **{"model.x": RAMP, "model.y": RAMP + 1, "models.x": RAMP, "step": 3})
    np.savez("flat.npz", x=RAMP, y=RAMP)
    status, text = compare("flat.npz", "wrapped.npz")
    assert status == 1
    assert "Give wrapped.npz:model, which has 2 of the other side's keys." in text

    status, text = compare("wrapped.npz:model", "flat.npz", "--save", "wrong.npz", "--truth", "flat.npz")
    assert (status, text.splitlines()[-1]) == (1, "1 of 2 arrays match.")
    assert "wrapped.npz:model.y vs flat.npz:y" in text and "Only in" not in text
    assert len(np.load("wrong.npz")["actual"]) == RAMP.size
    assert "no key 'mod'" in compare("wrapped.npz:mod", "flat.npz")[1]
    assert "add :KEY" in compare("wrapped.npz:step", "flat.npz")[1]
    assert "but flat.npz:typo is no group" in compare("wrapped.npz:model", "flat.npz:typo")[1]

    np.savez("twice.npz", **{"m.x": RAMP + 1, "m/x": RAMP, "m.y": RAMP})
    status, text = compare("twice.npz:m", "flat.npz")
    assert status == 2 and "two arrays of one name" in text


def test_two_groups_of_an_hdf5_file(compare):
    with pytest.importorskip("h5py").File("run.h5", "w") as file:
        file["cpu/fields/u"] = file["gpu/fields/u"] = RAMP
    found = json.loads(compare("run.h5:/gpu/", "run.h5:cpu", "--json")[1])
    assert (found["match"], [row["key"] for row in found["arrays"]]) == (True, ["fields/u"])
    assert "Give run.h5:gpu, which" in compare("run.h5:gpu/fields", "run.h5:cpu")[1]


def test_exit_statuses(compare):
    np.savez("a.npz", x=RAMP, y=RAMP)
    np.savez("fewer.npz", x=RAMP)
    np.savez("objects.npz", x=RAMP, y=np.array([None]))
    assert compare("a.npz", "a.npz")[0] == 0
    assert compare("a.npz", "fewer.npz")[0] == 1
    status, text = compare("a.npz", "objects.npz")
    assert (status, text.splitlines()[1].split()[:2]) == (2, ["ERROR", "y"])
    assert "FILE:KEY" in compare("a.npz", "a.npz", "--slice", "0")[1]


def test_files_of_one_array_are_compared_whatever_their_keys(compare):
    np.savez("a.npz", x=RAMP)
    np.savez("b.npz", y=RAMP)
    assert json.loads(compare("a.npz", "b.npz", "--json")[1])["mismatches"] == 0


@pytest.mark.parametrize("word", ["model.bin:y", "file:model.bin:y", "./model.bin:y", "check point:y"])
def test_a_key_after_any_name(compare, tmp_path, word):
    save(tmp_path / "a.safetensors", x=RAMP + 1, y=RAMP).rename(word.removeprefix("file:")[:-2])
    np.save("y.npy", RAMP)
    assert compare("y.npy", word)[0] == 0


def test_a_missing_file_is_named(compare):
    for word in ("a.h5", "a.h5:u", "model.bin:w"):
        assert "no such file" in compare(word, "0")[1]


@pytest.mark.parametrize("shapes", [((1, 3, 4), (3, 4)), ((3, 1, 4), (1, 3, 4, 1)), ((12, 1), (1, 12))])
def test_axes_of_length_one_do_not_count(compare, shapes):
    wrong = RAMP.copy()
    wrong[1, 2] = -1
    np.save("a.npy", np.asfortranarray(wrong.reshape(shapes[0])))
    np.save("b.npy", RAMP.reshape(shapes[1]))
    report = json.loads(compare("a.npy", "b.npy", "--json")[1])
    assert report["mismatches"] == 1
    assert report["first"][0]["index"] == list(np.unravel_index(6, max(shapes, key=len)))
