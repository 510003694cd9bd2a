"""Which words are files, and which are expressions."""

import h5py
import numpy as np
import scipy.io
from safetensors.numpy import save_file

from support import tools
from support.debugger import AT_STOP, debug

MEMBER = np.arange(3, dtype="float32")
STORED = MEMBER + 10
RIGHT = {
    "grid.mat": MEMBER,
    "grid.nc?grid.mat:grid.mat": MEMBER,
    "grid.mat@grid.nc": MEMBER,
    "grid.mat:y": STORED,
    '"grid.mat"': STORED,
    "file:grid.mat": STORED,
    "other.mat": STORED,
    "run.h5": STORED,
    "run.h5:fields/u": STORED,
    "data/weights": STORED,
    "model.bin:w": STORED,
    "file:model.bin:w": STORED,
}
WRONG = {
    "absent.h5": "No file has that name either",
    "absent.h5:u": "absent.h5: ",
    "model.bin:v": "'w'",
}


def test_a_member_keeps_its_meaning_beside_a_file_of_that_name(any_debugger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for name in ("grid.mat", "other.mat"):
        scipy.io.savemat(name, {"y": STORED})
    with h5py.File("run.h5", "w") as file:
        file["fields/u"] = STORED
    for name in ("model.bin", "data/weights"):
        save_file({"w": STORED}, name)
    for number, values in enumerate(RIGHT.values()):
        np.save(f"{number}.npy", values)

    right = [f"gpu-compare {operand} {number}.npy --exact --json" for number, operand in enumerate(RIGHT)]
    wrong = {f"gpu-print {operand}": message for operand, message in WRONG.items()}
    session = debug(any_debugger, tools.host_program("members.cpp"), [*AT_STOP, *right, *wrong, "continue"])
    for command in right:
        assert session.json(command).get("match") is True, session[command]
    for command, message in wrong.items():
        assert message in session[command]
    session.assert_unharmed()
