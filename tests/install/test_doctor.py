"""`gpudiff doctor`, on sound and on broken set-ups."""

import re
from pathlib import Path

import pytest

from gpudiff import _core

NO_PYTHON = "echo 'Python scripting is not supported in this copy of GDB.' >&2; exit 1"


def examine(home, status):
    """Each subject's grade and text."""
    found = re.findall(
        r"^(ok|note|FAIL) +(init file|\S+) +(.*(?:\n +.*)*)", home.gpudiff("doctor", status=status), re.M
    )
    return {subject: f"{grade} {text}" for grade, subject, text in found}


def offer(home, debugger, **others):
    home.offer_only(**{"cuda_gdb" if "cuda" in Path(debugger).name else "gdb": debugger}, **others)


def test_a_sound_set_up(home, any_debugger):
    offer(home, any_debugger)
    home.gpudiff("install")
    results = examine(home, 0)
    for subject in ("sockets", "init file", "ptrace", "preload", "compare"):
        assert results[subject].startswith("ok")


@pytest.mark.gpu
def test_ipc_is_tried_on_a_gpu(home, cuda_debugger):
    offer(home, cuda_debugger)
    results = examine(home, 0)
    assert results["driver"].startswith("ok") and results["IPC"].startswith("ok")


def test_no_debugger(home):
    home.offer_only()
    assert re.match("FAIL.*apt install gdb", examine(home, 2)["gdb"])


def test_debuggers_without_python_or_too_old(home):
    home.offer_only(cuda_gdb=NO_PYTHON, gdb="echo Python 3.6.8 gdb 8.2")
    results = examine(home, 2)
    assert re.match("FAIL.*no working Python.*conda-forge", results["cuda-gdb"])
    assert re.match("FAIL.*too old", results["gdb"])


def test_a_program_cannot_be_started(home, gdb):
    offer(home, gdb)
    home.env["SHELL"] = "/bin/false"
    results = examine(home, 2)
    assert re.match(r"FAIL.*During startup.*\$SHELL", results["ptrace"], re.S)
    assert re.match("note.*gpudiff install", results["init file"], re.S)


def test_a_missing_library_and_a_missing_interpreter(home, gdb):
    offer(home, gdb)
    (home.copy_installation("copy") / "gpudiff_gdb" / "lib" / "libgpudiff_preload.so").unlink()
    home.env["GPUDIFF_PYTHON"] = str(home.path / "gone")
    results = examine(home, 2)
    assert re.match("FAIL.*is missing. Reinstall", results["preload"])
    assert re.match("FAIL.*gone.*GPUDIFF_PYTHON", results["compare"], re.S)


def test_a_socket_folder_that_others_can_enter(home):
    home.offer_only()
    home.path.chmod(0o755)
    home.env["GPUDIFF_SOCKET_DIR"] = str(home.path)
    assert re.match("FAIL.*set GPUDIFF_SOCKET_DIR", examine(home, 2)["sockets"])


def test_a_driver_on_which_the_example_cannot_run(home, gdb, double):
    if not _core.HAS_KERNELS:
        pytest.skip("needs a build with a CUDA compiler")
    offer(home, gdb)
    home.env.update(double)
    results = examine(home, 2)
    assert results["driver"].startswith("ok")
    assert re.match("FAIL.*nvidia-smi", results["IPC"], re.S)
