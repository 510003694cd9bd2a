"""`gpudiff demo`: runs the bundled example under a debugger, up to its report."""

import subprocess
import sys
from pathlib import Path

from gpudiff import _core, debuggers, initfiles
from gpudiff.errors import Error

_EXAMPLE = Path(_core.__file__).with_name("example")


def _program() -> str:
    try:
        gpus = _core.gpus()
    except Error as error:
        print(f"There is no GPU here, so the example runs in host memory: {error}.")
        return "matmul-host"
    if not (_EXAMPLE / "matmul").exists():
        print("gpudiff was built without a CUDA compiler, so the example runs in host memory.")
        return "matmul-host"
    print(f"The example runs on the {gpus[0][1]}.")
    return "matmul"


def run() -> int:
    """0 if the example's bug was found."""
    debugger, program = debuggers.best(), _program()
    name = Path(debugger).name
    print(f"\n$ {name} ./{program}", flush=True)
    quiet = [f"source {initfiles.loader()}", "set print thread-events off", "set print inferior-events off"]
    steps = []
    for command in (_EXAMPLE / "session.gdb").read_text().splitlines():
        steps += [f"echo ({name}) {command}\\n", command]
    steps += ["quit $gpu_mismatches > 0 ? 0 : 2"]
    words = [word for line in quiet for word in ("-iex", line)] + [
        word for line in steps for word in ("-ex", line)
    ]
    # The example's reference needs NumPy, which gpudiff's own environment has.
    words = [
        f"{word} --python {sys.executable!r}" if word.startswith("gpu-reference") else word for word in words
    ]
    done = subprocess.run([debugger, "-nx", "-batch", *words, program], cwd=_EXAMPLE, check=False)
    if done.returncode:
        raise Error("the demo did not reach its report. `gpudiff doctor` looks for the cause.")
    return 0
