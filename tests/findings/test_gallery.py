"""Each program of the gallery, on a real GPU, gets the finding that its bug deserves."""

import runpy

import pytest

from support import tools
from support.debugger import debug

GALLERY = tools.ROOT / "examples" / "gallery"
page = runpy.run_path(str(GALLERY / "page.py"))
ZERO = {"kind": "constant", "value": 0}
DESERVED = {
    "grid_rounded_down": [{"kind": "region", "ranges": [[99840, 99999]]}, ZERO],
    "skipped_border": [{"kind": "region", "around": [[1, 478], [1, 638]]}, ZERO],
    "leading_dimension": [{"kind": "region", "ranges": [[1, 199], [0, 95]]}],
    "index_overflow": [{"kind": "region", "ranges": [[2**31, 2_149_999_999]]}, ZERO],
    "last_lane": [{"kind": "periodic", "periods": [32], "remainders": [[[31, 31]]]}, ZERO],
    "missing_barrier": [],
    "softmax_overflow": [{"kind": "nonfinite", "expected_nan": 0}],
    "stale_accumulator": [{"kind": "offset", "offset": 1}],
    "missing_division": [{"kind": "scaled", "factor": 4}],
    "inclusive_scan": [{"kind": "shifted", "shift": [-1], "wraps": False}],
    "column_major": [{"kind": "transposed", "axes": [0, 1], "side": "actual"}],
    "atomic_order": [{"kind": "permuted"}],
    "wrong_half": [{"kind": "reinterpreted", "dtype": "bfloat16"}],
    "reordered_sum": [{"kind": "rounding", "precision": "float32"}],
    "tensor_cores": [{"kind": "rounding", "precision": "TF32"}],
}
# What a race leaves depends on the schedule, and on what shared memory held.
BY_CHANCE = {"missing_barrier": {"region", "periodic", "constant", "nonfinite"}, "atomic_order": {"region"}}


def test_the_page_has_every_program_and_its_cause():
    assert sorted(page["NAMES"]) == sorted(DESERVED) == sorted(path.stem for path in GALLERY.glob("*.cu"))
    for name in DESERVED:
        cause, code = page["section"](name, "").split("```cpp\n")[1].splitlines()[:2]
        assert "bug: " in cause and code.endswith(";")


@pytest.mark.gpu
@pytest.mark.parametrize("name", DESERVED)
def test_the_finding_fits_the_bug(cuda_debugger, name, monkeypatch):
    if page["libraries"](name) and not (tools.cuda_include() / "cublas_v2.h").exists():
        pytest.skip("needs cuBLAS")
    program = tools.cuda_program(GALLERY / f"{name}.cu", *page["libraries"](name))
    monkeypatch.chdir(GALLERY)
    again = page["comparison"](name) + " --json"
    findings = debug(cuda_debugger, program, [f"source {name}.gdb", again]).json(again)["findings"]
    findings = [finding for finding in findings if finding["kind"] not in BY_CHANCE.get(name, ())]
    assert len(findings) == len(DESERVED[name]), findings
    for wanted, found in zip(DESERVED[name], findings, strict=True):
        assert wanted.items() <= found.items()
