"""Finds a debugger that can load the plugin."""

import shutil
import subprocess

from gpudiff_common.errors import Error

NAMES = ("cuda-gdb", "gdb")
_PROBE = "python import ctypes, json, sys; print('Python', sys.version.split()[0], 'gdb', gdb.VERSION)"
_REPAIRS = {
    "gdb": "Install one with Python: apt install gdb",
    "cuda-gdb": "Install the CUDA toolkit's, and the libpython that it names; "
    "or from conda-forge, a build with Python: 'cuda-gdb=*=py3*'",
}


def examine(name: str) -> tuple[str, str]:
    """Its path and versions. Raises Error, with the repair, if it is missing or cannot run the plugin."""
    path = shutil.which(name)
    if not path:
        raise Error(f"{name} is not on PATH. {_REPAIRS[name]}")
    try:
        done = subprocess.run(
            [path, "-nx", "-batch", "-ex", _PROBE], capture_output=True, text=True, timeout=60, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Error(f"{path} does not run: {error}") from None
    versions = next((line for line in done.stdout.splitlines() if line.startswith("Python 3.")), None)
    if not versions:
        said = (done.stderr.strip().splitlines() or ["it said nothing"])[-1]
        raise Error(f"{path} has no working Python ({said}). {_REPAIRS[name]}")
    if int(versions.split(".")[1]) < 8 or int(versions.split()[3].split(".")[0]) < 12:
        raise Error(f"{path} is too old ({versions}): gpudiff needs gdb 12 and Python 3.8. {_REPAIRS[name]}")
    return path, versions


def best() -> str:
    faults = []
    for name in NAMES:
        try:
            return examine(name)[0]
        except Error as error:
            faults.append(str(error))
    raise Error("\n".join(["there is no debugger that can load gpudiff.", *faults]))
