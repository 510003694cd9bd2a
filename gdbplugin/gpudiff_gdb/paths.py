"""Where the rest of this installation is."""

from __future__ import annotations

import os
import re

from gpudiff_common.errors import Error

_PLUGIN = os.path.dirname(os.path.realpath(__file__))
_PACKAGE = os.path.join(os.path.dirname(_PLUGIN), "gpudiff")
LAUNCHER = os.path.join(_PACKAGE, "launch.py")


def library(name: str) -> str:
    return os.path.join(_PLUGIN, "lib", f"libgpudiff_{name}.so")


def program(name: str) -> str:
    return os.path.join(_PLUGIN, "lib", f"gpudiff-{name}")


def _expected_python(name: str) -> str:
    """That of the environment around us, or the one that `cmake --install` wrote down."""
    record = os.path.join(_PACKAGE, "interpreter")
    if os.path.exists(record) and not os.path.dirname(_PACKAGE).endswith("site-packages"):
        with open(record, "rb") as file:
            return os.fsdecode(file.read().rstrip(b"\n"))
    return os.path.normpath(os.path.join(_PACKAGE, "..", "..", "..", "..", "bin", name))


def own_python() -> str:
    """The interpreter that gpudiff was installed for. The debugger's own is no guide to it."""
    import shutil

    names = os.listdir(_PACKAGE) if os.path.isdir(_PACKAGE) else []
    built_for = next(filter(None, (re.match(r"_core\.cpython-3(\d+t?)-", name) for name in names)), None)
    if not built_for:
        raise Error(
            f"gpudiff's native code is missing from {_PACKAGE}. "
            "Install it with pip, then run `gpudiff install`."
        )
    name = f"python3.{built_for[1]}"
    found = os.environ.get("GPUDIFF_PYTHON") or shutil.which(_expected_python(name)) or shutil.which(name)
    if not found:
        raise Error(f"cannot find {name}, which gpudiff was installed for. Set GPUDIFF_PYTHON to its path.")
    return found
