"""`gpudiff demo`: runs the bundled example under a debugger, up to its report."""

import subprocess
import sys
from pathlib import Path

from gpudiff import _core
from gpudiff.cli import console, debuggers, initfiles
from gpudiff_common.errors import Error

EXAMPLE = Path(_core.__file__).with_name("example")


def session() -> list[str]:
    """The example's commands. The last is the comparison."""
    return (EXAMPLE / "session.gdb").read_text().splitlines()


def command_line(debugger: str, program: str, commands: list[str]) -> list[str]:
    """To be run in EXAMPLE."""
    quiet = [
        f"source {initfiles.loader()}",
        "set print thread-events off",
        "set print inferior-events off",
        "set confirm off",
    ]
    # The example's reference needs NumPy, which gpudiff's own environment has.
    own_python = f' --python "{sys.executable}"'
    commands = [line + own_python if line.startswith("gpu-reference") else line for line in commands]
    words = [word for line in quiet for word in ("-iex", line)]
    words += [word for line in commands for word in ("-ex", line)]
    return [debugger, "-nx", "-batch", *words, program]


def _program() -> str:
    try:
        gpus = _core.gpus()
    except Error as error:
        console.show(f"There is no GPU here, so the example runs in host memory: {error}.")
        return "matmul-host"
    if not (EXAMPLE / "matmul").exists():
        console.show("gpudiff was built without a CUDA compiler, so the example runs in host memory.")
        return "matmul-host"
    console.show(f"The example runs on the {gpus[0][1]}.")
    return "matmul"


def _show_run(command: list[str]) -> int:
    """Gives the exit status. The lines pass through here, as a debugger in batch does not fit them."""
    with subprocess.Popen(
        command, cwd=EXAMPLE, stdout=subprocess.PIPE, text=True, errors="replace"
    ) as process:
        for line in process.stdout or ():
            console.show(line.removesuffix("\n"))
    return process.returncode


def run() -> int:
    """0 if the example's bug was found."""
    debugger, program = debuggers.best(), _program()
    name = Path(debugger).name
    console.show(f"\n$ {name} ./{program}")
    steps = [step for command in session() for step in (f"echo ({name}) {command}\\n", command)]
    steps.append("quit $gpu_mismatches > 0 ? 0 : 2")
    if _show_run(command_line(debugger, program, steps)):
        raise Error("the demo did not reach its report. `gpudiff doctor` looks for the cause.")
    return 0
