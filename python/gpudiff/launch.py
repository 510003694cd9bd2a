"""Starts a child of the debugger: launch.py MODULE DEBUGGER_PID READY_FD ARGUMENT...

It runs by path, perhaps under an interpreter that has no gpudiff or another one, and loads the package that
it lies in. So both ends always speak the same protocol.
"""

import importlib
import importlib.util
import os
import signal
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def _load_own_package(name: str) -> None:
    spec = importlib.util.spec_from_file_location(
        name, os.path.join(os.path.dirname(_HERE), name, "__init__.py")
    )
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _load_gpudiff() -> None:
    if any(name.startswith(f"_core.{sys.implementation.cache_tag}-") for name in os.listdir(_HERE)):
        _load_own_package("gpudiff_gdb")
        _load_own_package("gpudiff")
    elif not importlib.util.find_spec("gpudiff"):
        sys.exit(
            f"{sys.executable} is Python {sys.version.split()[0]}, and this gpudiff was built for another. "
            f"Install gpudiff there too, from its source directory: {sys.executable} -m pip install ."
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
