"""What only cuda-gdb can do."""

from __future__ import annotations

import functools
import os
import re
import signal

import gdb

from gpudiff_common.errors import Error

from ..scopes import Undo, run, standard_settings
from ..signals import is_pending
from .maps import Maps

# In `info breakpoints`: an enabled breakpoint or location, with its number and its address.
_LOCATION = re.compile(r"^(\d+)\S* [\w ]* y +(0x\w+)", re.M)
_RESUME = "cuda device_resume_on_cpu_dynamic_function_call"


@functools.lru_cache(maxsize=None)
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


def set_gpu_for_call(undo: Undo, gpu: str) -> None:
    """What cuda-gdb does with the GPU in the next call into the program. Under plain gdb it always runs.

    "held" leaves it as it is. "running" resumes it, and halts it at the end. "released" resumes it for good.
    """
    if not is_present():
        return
    undo.set(_RESUME, gpu == "running")
    if gpu == "released":
        # cuda-gdb reads the setting when the call starts, and again at each event. If it saw a kernel's fault
        # or a Ctrl-C in a kernel during a call, it would crash, or kill the program at the next call.
        pending = [f"set {_RESUME} off"]

        def stop_watching() -> None:
            if pending:
                run(pending.pop())

        undo.add(stop_watching)
        run(f"set {_RESUME} on")
        gdb.post_event(stop_watching)


def has_gpu_event(pid: int) -> bool:
    """cuda-gdb tells itself of one by sending the program a SIGURG, which stays pending during our calls."""
    return any(is_pending(signal.SIGURG, pid, int(tid)) for tid in os.listdir(f"/proc/{pid}/task"))


def tells_of_exceptions() -> bool:
    """An older cuda-gdb does not."""
    return hasattr(getattr(gdb, "cuda", None), "devices")


def has_gpu_exception() -> bool:
    """The GPU must be held."""
    try:
        return any(device.has_exception for device in gdb.cuda.devices())  # type: ignore[attr-defined]
    except (AttributeError, RuntimeError):
        return False


def kernel_breakpoints(maps: Maps) -> list[str]:
    """The names of those that are enabled. Device code lies outside the host's readable memory."""
    enabled = {point.number for point in gdb.breakpoints() if point.enabled}
    places = _LOCATION.findall(run("info breakpoints")) if enabled else []
    numbers = {int(number) for number, address in places if not maps.host_range(int(address, 16))}
    names = [f"breakpoint {number}" for number in sorted(numbers & enabled)]
    return names + ["`set cuda break_on_launch`"] * (gdb.parameter("cuda break_on_launch") != "none")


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


def can_read(address: int) -> bool:
    try:
        return bool(read("global", address, 1))
    except Error:
        return False


def _read_value(space: str, address: int, size: int) -> bytes:
    import tempfile

    with standard_settings(), Undo() as undo, tempfile.NamedTemporaryFile() as file:
        undo.set("max-value-size", "unlimited")
        try:
            run(f"dump binary value {file.name} *(@{space} unsigned char *){address:#x}@{size}")
        except gdb.error as error:
            # Thrust has a namespace `generic`, which cuda-gdb's parser takes for the qualifier.
            unit = _generic_type() if space == "generic" and "syntax" in str(error) else None
            if unit is None:
                raise
            gdb.set_convenience_variable("_gpudiff", gdb.Value(address).cast(unit.pointer()))
            undo.add(lambda: gdb.set_convenience_variable("_gpudiff", None))
            run(f"dump binary value {file.name} *$_gpudiff@{-(-size // unit.sizeof)}")
        return file.read(size)


def _generic_type() -> gdb.Type | None:
    """The smallest type with that qualifier that a variable in scope points to."""
    found = []
    block: gdb.Block | None = gdb.selected_frame().block()
    while block and not block.is_static:
        kinds = [symbol.type.strip_typedefs() for symbol in block if symbol.type]
        found += [kind.target() for kind in kinds if kind.code == gdb.TYPE_CODE_PTR]
        block = block.superblock
    usable = [
        kind for kind in found if "@generic" in str(kind) and kind.strip_typedefs().code != gdb.TYPE_CODE_VOID
    ]
    return min(usable, key=lambda kind: kind.sizeof, default=None)


def is_device_code(objfile: gdb.Objfile) -> bool:
    return "/cuda-dbg/" in (objfile.filename or "")


def variable_addresses(name: str) -> set[int]:
    """Where the loaded device code has a variable of this name."""
    images = [objfile for objfile in gdb.objfiles() if is_device_code(objfile)]
    listed = "".join(run(f"maint print msymbols -objfile {image.filename}") for image in images)
    rows = re.findall(
        r"^\[ *\d+\] \w (0x\w+) (\S+) section \.nv\.(?:global|constant)\S*(?:  (\S+))?", listed, re.M
    )
    found = {int(address, 16) for address, plain, demangled in rows if name == (demangled or plain)}
    symbols = [image.lookup_global_symbol(name) or image.lookup_static_symbol(name) for image in images]
    found = {int(symbol.value().address or 0) for symbol in symbols if symbol and symbol.is_variable} or found
    # A small number is an offset in its section, not an address.
    return found if all(address >> 32 for address in found) else set()
