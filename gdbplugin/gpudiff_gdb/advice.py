"""Finds the likely reason why gdb cannot evaluate an operand, and says what to do."""

from __future__ import annotations

import os
import re

import gdb

from gpudiff_common.syntax.options import nearest
from gpudiff_common.syntax.paths import is_file_name

from .program import cuda_gdb

_MISSING = re.compile(r'No symbol "(\w+)" in current context')
_OPTIMISED = re.compile(r"\s-O(?!0)")


def advice(text: str, fault: str) -> str:
    """`fault` is gdb's own message. The advice is empty if that says it all."""
    if text.endswith(".py"):
        return f"To compare with a script's array, start it with `gpu-reference {text}`, and name ref:ARRAY."
    if os.path.isfile(os.path.expanduser(text.strip("\"'"))):
        return f"If you mean the file, write file:{text}"
    if is_file_name(text) and "No symbol" in fault:
        return "No file has that name either."
    if gdb.selected_thread() is None:
        return "The program is not running: start it with `run`, and stop at a breakpoint."
    if "optimized out" in fault:
        return f"Stop where it is in use, or rebuild with {_unoptimised()}."
    missing = _MISSING.search(fault)
    if missing or "No symbol table" in fault:
        return _missing_name(missing[1] if missing else text)
    return ""


def _missing_name(name: str) -> str:
    symtab = gdb.selected_frame().find_sal().symtab
    source = _source(symtab) if symtab else ""
    word = rf"\b{re.escape(name)}\b"
    if re.search(rf"^\s*#\s*define\s+{word}", source, re.M):
        return f"{name} is a macro, which -g does not record. {_macro_remedy()}"
    if _runs_python() and not re.search(word, source):
        return (
            "The debugger cannot see Python's variables. Compare them in Python, with gpudiff.compare, or "
            "stop in C++ code that was built with -g and name its variables."
        )
    names = _local_names()
    if names is None and cuda_gdb.has_device_focus():
        return "This kernel records no variables. Build it with -G: -g and -lineinfo are not enough."
    if names is None:
        return "This frame has no debug information. Select your own with `up`, and build it with -g."
    if not re.search(word, source):
        return nearest(name, names).strip() or "Check the spelling and the selected frame."
    if name.isupper():
        return f"If {name} is a macro, -g does not record it. {_macro_remedy()}"
    if _OPTIMISED.search(symtab.producer or ""):
        return "It is not in scope here, or was optimised away. Stop where it is in use, or rebuild with -O0."
    return "It is not in scope here, or the compiler dropped it as unused. Check the selected frame."


def _macro_remedy() -> str:
    if cuda_gdb.has_device_focus():
        return "Write its value."
    return "Write its value, or build with -g3 (nvcc: -Xcompiler -g3)."


def _unoptimised() -> str:
    return "-G" if cuda_gdb.has_device_focus() else "-O0"


def _source(symtab: gdb.Symtab) -> str:
    try:
        with open(symtab.fullname(), errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _runs_python() -> bool:
    return os.path.basename(getattr(gdb.current_progspace(), "filename", None) or "").startswith("python")


def _local_names() -> list[str] | None:
    """None if the selected frame has no debug information on variables."""
    try:
        block: gdb.Block | None = gdb.selected_frame().block()
    except RuntimeError:
        return None
    names = []
    while block and not block.is_static and not block.is_global:
        names += [symbol.name for symbol in block]
        block = block.superblock
    return None if cuda_gdb.has_device_focus() and not names else names
