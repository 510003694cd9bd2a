"""Starts a child of the debugger: launch.py MODULE DEBUGGER_PID READY_FD ARGUMENT...

It runs by path, perhaps under an interpreter that has no gpudiff or another one, and loads the package that
it lies in. So both ends always speak the same protocol.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import signal
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from pathlib import Path

_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGES = os.path.dirname(_HERE)
_OLDEST_PYTHON = (3, 10)


def _load_own_package(name: str) -> None:
    spec = importlib.util.spec_from_file_location(name, os.path.join(_PACKAGES, name, "__init__.py"))
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _own_folders() -> list[str]:
    """Where gpudiff's environment has its packages: beside it, and where .pth files there point."""
    lines = [line for file in Path(_PACKAGES).glob("*.pth") for line in file.read_text().splitlines()]
    return [_PACKAGES, *filter(os.path.isabs, lines)]


class _FallbackFinder:
    """The last finder: gives gpudiff's own copy of a package that it needs and this environment lacks."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        is_ours = name in ("numpy", "ml_dtypes", "safetensors")
        return PathFinder.find_spec(name, _own_folders()) if is_ours else None


def _install_command() -> str:
    """Builds this very gpudiff for the running interpreter."""
    import shlex
    import shutil

    python, source = shlex.quote(sys.executable), shlex.quote(os.path.join(_HERE, "source.tar.gz"))
    if importlib.util.find_spec("pip"):
        return f"{python} -m pip install {source}"
    if shutil.which("uv"):
        return f"uv pip install --python {python} {source}"
    return f"{python} -m ensurepip && {python} -m pip install {source}"


def _load_gpudiff() -> None:
    if os.path.exists(os.path.join(_HERE, "_core" + EXTENSION_SUFFIXES[0])):
        sys.meta_path.append(_FallbackFinder)
        _load_own_package("gpudiff_common")
        _load_own_package("gpudiff")
    elif not importlib.util.find_spec("gpudiff"):
        repair = (
            f"Install gpudiff there too:\n  {_install_command()}"
            if sys.version_info[:2] >= _OLDEST_PYTHON
            else "A reference needs Python 3.10 or later: choose one with `gpu-reference --python PATH`."
        )
        sys.exit(
            f"{sys.executable} is Python {sys.version.split()[0]}, and this gpudiff was built for another. "
            + repair
        )


def _main() -> None:
    module, debugger, ready_fd, *arguments = sys.argv[1:]
    if sys.path[0] == _HERE:
        del sys.path[0]
    # The debugger starts its children with signals blocked.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    os.set_inheritable(int(ready_fd), False)
    _load_gpudiff()
    importlib.import_module("gpudiff._core").die_with_parent()
    if os.getppid() != int(debugger):
        sys.exit("the debugger has already ended")

    def ready() -> None:
        sys.stdout.flush()
        os.write(int(ready_fd), b"!")

    importlib.import_module(module).main(arguments, ready)


if __name__ == "__main__":
    _main()
