"""The PTX rewriter, against a corpus. None of this needs a GPU."""

import re
import shutil
from pathlib import Path

import pytest

from gpudiff_gdb import paths
from gpudiff_gdb.blame import toolkit
from support import tools

from .rewriting import PROGRAMS, fatbin, kernels_in, need_tool, rewrite, run_rewriter, untested_writes

BUILDS = {
    "optimised": ["-arch=sm_90", "-O3", "-lineinfo"],
    "debug": ["-arch=sm_90", "-G"],
    "machine code": ["-gencode=arch=compute_90,code=sm_90", "-lineinfo"],
}
MARKED = ["scalar", "vector", "predicated", "atomic", "generic", "called", "inlined", "matrix", "bulk"]


def line(marker):
    return tools.line_of(PROGRAMS / "writes.cu", f"// {marker}")


@pytest.fixture(scope="module", params=BUILDS)
def image(request, tmp_path_factory):
    need_tool("nvdisasm")
    return fatbin(tmp_path_factory.mktemp("image"), "writes.cu", *BUILDS[request.param])


@pytest.fixture
def optimised(tmp_path):
    return fatbin(tmp_path, "writes.cu", *BUILDS["optimised"])


@pytest.fixture
def unusual(tmp_path):
    if "sm_100" not in tools.run(tools.need_nvcc(), "--list-gpu-code"):
        pytest.skip("needs CUDA 12.9 or later")
    return Path(shutil.copy(PROGRAMS / "unusual.ptx", tmp_path))


def test_no_kind_of_write_is_missed_and_each_has_the_users_line(image):
    for kernel in [*MARKED, "variables", "other_types"]:
        rewritten = rewrite(image, kernel)
        assert (rewritten.description["refusal"], rewritten.description["blind_opcodes"]) == ("", []), kernel
        assert kernel not in MARKED or line(kernel.upper()) in rewritten.sources
        assert all(source.startswith("writes.cu:") for source in rewritten.sources), kernel
        assert untested_writes(rewritten) == [], kernel


def test_a_debugger_finds_the_lines_by_a_compile_unit(optimised, cuda_debugger):
    cubin = rewrite(optimised, "scalar").output.with_suffix(".cubin")
    look_up = "python print(gdb.objfiles()[0].lookup_global_symbol('gpudiff_rewritten'))"
    shown = tools.run(cuda_debugger, "-nx", "-batch", "-ex", look_up, "-ex", "info line *0x100", cubin)
    assert re.search(r'^gpudiff_rewritten\nLine \d+ of ".*writes.cu"', shown, re.M), shown


def test_linked_code_keeps_its_ptx(tmp_path):
    need_tool("nvdisasm")
    program = tools.cuda_program(PROGRAMS / "writes.cu", "-rdc=true", "-lineinfo", architecture="sm_90")
    tools.run(need_tool("cuobjdump"), "-xelf", "all", program, cwd=tmp_path)
    rewritten = rewrite(next(tmp_path.glob("*.cubin")), "called")
    assert (rewritten.sources, untested_writes(rewritten)) == ([line("CALLED")], [])


def test_the_check_notices_a_missed_write(optimised):
    for kernel in MARKED:
        assert untested_writes(rewrite(optimised, kernel), keep=1), kernel


def test_no_write_of_cub_or_thrust_is_missed(tmp_path):
    image = fatbin(tmp_path, "libraries.cu", "-arch=compute_90", "-lineinfo")
    kernels = kernels_in(image)
    assert all(any(word in name for name in kernels) for word in ("Onesweep", "Scan", "thrust"))
    sites = 0
    for kernel in kernels:
        rewritten = rewrite(image, kernel)
        assert (rewritten.description["refusal"], rewritten.description["blind_opcodes"]) == ("", []), kernel
        assert untested_writes(rewritten) == [], kernel
        sites += len(rewritten.sources)
    assert sites > 100


def test_unusual_ptx(unusual):
    rewritten = rewrite(unusual, "tested", 100)
    description = rewritten.description
    assert (description["refusal"], description["blind_opcodes"]) == ("", [])
    assert len(description["sites"]) == unusual.read_text().count("// TESTED")
    # The register `at` hides the variable.
    assert (description["globals"], description["constants"]) == (["counter"], ["scale"])
    # What is left writes the cluster's shared memory.
    assert untested_writes(rewritten) == ["STAS"]


def test_writes_that_cannot_be_tested_are_named(unusual):
    description = rewrite(unusual, "blind", 100).description
    assert description["blind_opcodes"] == re.findall(r"^  (\S+) .*// BLIND", unusual.read_text(), re.M)
    assert (description["refusal"], description["sites"]) == ("", [])


def test_variables_are_shared_with_the_original_module(optimised):
    description = rewrite(optimised, "variables").description
    assert sorted(description["globals"]) == ["_ZZ9variablesE9own_calls", "calls", "offset"]
    assert description["constants"] == ["factor"]


def test_a_call_through_a_pointer_is_refused(optimised):
    assert rewrite(optimised, "indirect").description["refusal"] == "calls a function through a pointer"


def test_ptx_of_another_architecture_is_not_taken_for_the_running_code(tmp_path):
    flags = ["-gencode=arch=compute_90,code=sm_90", "-gencode=arch=compute_80,code=compute_80"]
    image = fatbin(tmp_path, "writes.cu", *flags)
    assert rewrite(image, "bulk", 90).description["refusal"] == "has no PTX"
    assert rewrite(image, "scalar", 80, device=86).sources == ["", ""]


@pytest.mark.parametrize(
    ("old", "new", "refusal"),
    [
        ("ret;\n}", "ret;", "has PTX that gpudiff does not understand (line"),
        (".address_size 64", "", "has PTX that gpudiff does not understand (line"),
        ("prefetch.global.L2", "novel.global", "could not be instrumented (ptxas failed: "),
        (".entry tested", ".entry other", "has no PTX"),
    ],
)
def test_what_is_not_understood_is_refused(unusual, old, new, refusal):
    unusual.write_text(unusual.read_text().replace(old, new))
    assert rewrite(unusual, "tested", 100).description["refusal"].startswith(refusal)


def test_a_missing_tool_is_named(optimised, tmp_path):
    tools.run(paths.program("rewriter"), "", tmp_path / "out", "kernel", optimised, "scalar", 90, 90, env={})
    assert "cuobjdump was not found" in (tmp_path / "out.json").read_text()


def test_machine_code_is_described_for_the_sanitizer(unusual, optimised, tmp_path):
    need_tool("nvdisasm")
    assert run_rewriter(tmp_path / "patches", "patches", 90)["refusal"] == ""
    tools.run(need_tool("cuobjdump"), "-xelf", "all", optimised, cwd=tmp_path)
    sites = run_rewriter(tmp_path / "out", "describe", next(tmp_path.glob("*sm_90.cubin")), "indirect")[
        "sites"
    ]
    assert line("INDIRECT") in [site["source"] for site in sites if site["function"] == "indirect"]
    tools.run(need_tool("ptxas"), "-arch=sm_100a", unusual, "-o", tmp_path / "unusual.cubin")
    described = [
        run_rewriter(tmp_path / name, "describe", tmp_path / "unusual.cubin", name)
        for name in ("tested", "blind")
    ]
    assert [bool(it["blind_opcodes"]) for it in described] == [False, True]


def test_our_declarations_of_the_sanitizer_api_agree_with_its_headers():
    library = toolkit.sanitizer_library() or pytest.skip("needs NVIDIA's Sanitizer API")
    headers = next(it for it in (Path(library).parent, Path(library).parents[1]) if (it / "include").is_dir())
    includes = [f"-I{it}" for it in (tools.ROOT / "native", headers / "include", tools.cuda_include())]
    tools.run(tools.CXX, "-std=c++20", "-fsyntax-only", *includes, PROGRAMS / "sanitizer_headers.cpp")
