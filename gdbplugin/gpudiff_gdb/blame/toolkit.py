"""Finds NVIDIA's tools: in a CUDA toolkit, or in the packages of `pip install gpudiff[blame]`."""

from __future__ import annotations

import functools
import glob
import os
import shutil
import subprocess

from .. import paths

_LIST_PACKAGES = "import nvidia; print(*nvidia.__path__, sep='\\n')"


@functools.lru_cache(maxsize=None)
def _roots() -> list[str]:
    """Directories laid out like a toolkit, the user's own first."""
    programs = filter(None, [shutil.which("nvcc"), "/proc/self/exe"])
    roots = [os.path.dirname(os.path.dirname(os.path.realpath(program))) for program in programs]
    roots += [os.environ.get(name, "") for name in ("CUDA_HOME", "CUDA_PATH")] + ["/usr/local/cuda"]
    listed = subprocess.run([paths.own_python(), "-c", _LIST_PACKAGES], capture_output=True, cwd="/").stdout
    for directory in os.fsdecode(listed).splitlines():
        roots += sorted(glob.glob(os.path.join(glob.escape(directory), "cu*")), reverse=True)
    return list(dict.fromkeys(filter(None, roots)))


def tool_directories() -> list[str]:
    return [path for path in (os.path.join(root, "bin") for root in _roots()) if os.path.isdir(path)]


def sanitizer_library() -> str | None:
    folders = [os.path.join(root, folder) for root in _roots() for folder in ("compute-sanitizer", "lib")]
    candidates = (os.path.join(folder, "libsanitizer-public.so") for folder in folders)
    return next(filter(os.path.exists, candidates), None)
