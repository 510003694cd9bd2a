"""What only cuda-gdb can do."""

from __future__ import annotations

import gdb

from ..errors import Error
from ..scopes import Undo, run

_RESUME = "cuda device_resume_on_cpu_dynamic_function_call"


def is_present() -> bool:
    try:
        return hasattr(gdb, "cuda") or gdb.parameter("cuda break_on_launch") is not None
    except RuntimeError:
        return False


def has_device_focus() -> bool:
    try:
        return is_present() and "86" not in gdb.selected_frame().architecture().name()
    except gdb.error:
        return False


def sees_a_gpu() -> bool:
    """Without one, its reads of device memory return garbage and no error."""
    try:
        return is_present() and "sm_" in run("info cuda devices")
    except gdb.error:
        return False


def let_gpu_run(undo: Undo, running: bool) -> None:
    """Whether the GPU runs during calls into the program. Under plain gdb it always does."""
    if is_present():
        undo.set(_RESUME, running)


def read(space: str, address: int, size: int) -> bytes:
    try:
        # Unlike read_memory and print, this never gives zeros in place of the data.
        if space in ("generic", "global") and hasattr(getattr(gdb, "cuda", None), "read_global_memory"):
            try:
                return bytes(gdb.cuda.read_global_memory(address, size))  # type: ignore[attr-defined]
            except (gdb.error, RuntimeError):
                # In a kernel, a generic pointer may lead to shared or local memory.
                if space == "global" or not has_device_focus():
                    raise
        return _read_value(space if has_device_focus() or space != "generic" else "global", address, size)
    except (gdb.error, RuntimeError) as error:
        raise Error(
            f"cuda-gdb cannot read {size:,} bytes of device memory at {address:#x}: {error} Check the "
            "pointer and the extent."
        ) from None


def _read_value(space: str, address: int, size: int) -> bytes:
    import tempfile

    with Undo() as undo, tempfile.NamedTemporaryFile() as file:
        undo.set("max-value-size", "unlimited")
        undo.set("language", "c")
        run(f"dump binary value {file.name} *(@{space} unsigned char *){address:#x}@{size}")
        return file.read()
