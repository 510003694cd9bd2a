"""Runs gpudiff-rewriter as the debugged program does, and checks its work with NVIDIA's assembler."""

import functools
import json
import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from gpudiff_gdb import paths
from gpudiff_gdb.blame import toolkit
from support import tools

PROGRAMS = Path(__file__).with_name("programs")
# The machine instructions that can write global memory.
WRITE = re.compile(
    r"\*/\s+(?:@\S+\s+)?((?:STG?|STAS|ATOMG?|REDG?|UBLKCP\.G|UBLKRED\.G|UTMASTG|UTMAREDG)\b\S*)"
)


@functools.cache
def tool_path():
    return os.pathsep.join(toolkit.tool_directories())


def need_tool(name):
    found = shutil.which(name) or shutil.which(name, path=tool_path())
    return found or pytest.skip(f"needs NVIDIA's {name}")


class Rewritten(NamedTuple):
    kernel: str
    description: dict
    output: Path

    @property
    def ptx(self):
        return self.output.with_suffix(".ptx").read_text()

    @property
    def sources(self):
        return [site["source"] for site in self.description["sites"]]


def run_rewriter(output, *command, **options):
    tools.run(paths.program("rewriter"), tool_path(), output, *command, **options)
    return json.loads(Path(f"{output}.json").read_text())


def rewrite(image, kernel, architecture=90, device=None):
    need_tool("ptxas")
    output = image.with_name(f"rewritten-{abs(hash((kernel, architecture, device)))}")
    description = run_rewriter(output, "kernel", image, kernel, device or architecture, architecture)
    return Rewritten(kernel, description, output)


def fatbin(directory, source, *flags):
    """In a directory of its own, where the rewriter keeps what it unpacks."""
    need_tool("cuobjdump")
    built = tools._build("image", PROGRAMS / source, tools.need_nvcc(), "-fatbin", *flags)
    return Path(shutil.copy(built, directory))


def kernels_in(image):
    return re.findall(r"\.entry (\w+)", tools.run(need_tool("cuobjdump"), "-ptx", image))


def untested_writes(rewritten, keep=0):
    """Deletes each write that has a test, and asks the assembler which writes are left.

    So nothing here depends on our own idea of which PTX writes. `keep` leaves that many in, as a control.
    """
    tested = re.compile(r"\{ // gpudiff: write.*?\} // gpudiff: end\n([^;]*;)", re.S)
    kept = iter(range(keep))
    ptx = tested.sub(lambda found: "" if next(kept, None) is None else found[1], rewritten.ptx)
    # -G stores each local variable through the stack frame's generic address.
    ptx = re.sub(r"\bst\.[\w.]+\s+\[%SP\+\d+\][^;]*;", "", ptx)
    stripped = rewritten.output.with_suffix(".stripped")
    stripped.write_text(re.sub(r", debug|\.section\s+\.debug_(?!str)\w+\s*\{[^}]*\}", "", ptx))
    target = re.search(r"\.target (\w+)", ptx)[1]
    cubin = stripped.with_suffix(".stripped-cubin")
    tools.run(need_tool("ptxas"), "-w", f"-arch={target}", "-e", rewritten.kernel, stripped, "-o", cubin)
    return WRITE.findall(tools.run(need_tool("nvdisasm"), "-c", "-ndf", cubin))
