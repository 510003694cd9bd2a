"""scripts/notices.py, on an unpacked wheel and a toolkit that are made up here."""

import glob
import subprocess
import sys

import pytest

from support import tools

BSD = "/* Copyright Somebody. Redistributions in binary form must keep this. */"
APACHE = "// Copyright Somebody Else.\n// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception"


@pytest.fixture
def toolkit(tmp_path):
    if not glob.glob("/usr/share/doc/libstdc++*-dev/copyright"):
        pytest.skip("needs the notices of Debian's packages")
    include = tmp_path / "cuda 13" / "targets" / "x86_64-linux" / "include"
    headers = {"cuda_runtime.h": "", "cccl/cub/a.cuh": BSD, "cccl/cub/b.cuh": BSD, "cccl/cuda/c": APACHE}
    for name, notice in headers.items():
        (include / name).parent.mkdir(parents=True, exist_ok=True)
        (include / name).write_text(f"{notice}\n#pragma once\n")
    (tmp_path / "tree" / "gpudiff-0.dist-info").mkdir(parents=True)
    (tmp_path / "native").mkdir()
    used = " \\\n ".join(str(include / name).replace(" ", "\\ ") for name in headers)
    (tmp_path / "native" / "kernels.fatbin.d").write_text(f"kernels.fatbin : {used}\n")
    (tmp_path / "CMakeCache.txt").write_text(f"CMAKE_CXX_COMPILER:FILEPATH={tools.CXX}\n")
    return include.parents[2]


def collect(folder):
    """The texts by name, and the finished process."""
    command = [sys.executable, tools.ROOT / "scripts" / "notices.py", folder / "tree", folder]
    done = subprocess.run(command, capture_output=True, text=True)
    return {path.name: path.read_text() for path in folder.glob("tree/*/licenses/bundled/*")}, done


def test_the_texts_come_from_the_toolkit_and_the_compiler(toolkit):
    (toolkit / "EULA.txt").write_text("End User License Agreement of this toolkit")
    texts, _ = collect(toolkit.parent)
    assert texts["cuda-runtime"] == "End User License Agreement of this toolkit"
    assert texts["cccl"].startswith(f"{BSD}\n\n{APACHE}\n\n") and "Apache License" in texts["cccl"]
    assert "GCC RUNTIME LIBRARY EXCEPTION" in texts["libstdc++"] and "GENERAL PUBLIC" in texts["GPL-3"]


def test_a_missing_text_is_named_and_fails(toolkit):
    for header in toolkit.glob("**/cub/*"):
        header.write_text("#pragma once\n")
    texts, done = collect(toolkit.parent)
    assert done.returncode == 1 and "no licence text for cccl" in done.stderr and "cccl" not in texts
