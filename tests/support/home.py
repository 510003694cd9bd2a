"""A user's shell with an empty home, for what reads or changes init files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from gpudiff import _core

PACKAGES = Path(_core.__file__).parents[1]


class Home:
    def __init__(self, path):
        self.path = path
        path.mkdir(exist_ok=True)
        self.env = {name: value for name, value in os.environ.items() if name != "XDG_CONFIG_HOME"}
        self.env["HOME"] = str(path)

    def run(self, *command, status=0):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.path,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        print(done.stdout)
        assert done.returncode == status, done.stdout
        return done.stdout

    def gpudiff(self, *words, status=0):
        return self.run(sys.executable, "-m", "gpudiff", *words, status=status)

    def offer_only(self, **programs):
        """Makes PATH hold these alone. Each is a path or a shell script's text; cuda_gdb is cuda-gdb."""
        folder = self.path / "bin"
        folder.mkdir(exist_ok=True)
        for name, program in programs.items():
            path = folder / name.replace("_", "-")
            line = (
                f'PATH="{os.environ["PATH"]}" exec "{program}" "$@"' if os.path.exists(program) else program
            )
            path.write_text(f"#!/bin/sh\n{line}\n")
            path.chmod(0o755)
        self.env["PATH"] = str(folder)

    def copy_installation(self, name):
        """Into a folder that gpudiff() then uses."""
        folder = self.path / name
        for package in ("gpudiff", "gpudiff_common", "gpudiff_gdb", "gpudiff.libs"):
            if (PACKAGES / package).exists():
                shutil.copytree(PACKAGES / package, folder / package)
        self.env.update(PYTHONPATH=str(folder), GPUDIFF_PYTHON=sys.executable)
        return folder
