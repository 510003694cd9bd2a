"""Looking an address up gives what the list of all mappings says."""

import pytest

from support import tools
from support.debugger import AT_STOP, debug

PROBE = """
from gpudiff_gdb.program import local_maps, maps, table

def probe():
    pid = gdb.selected_inferior().pid
    listed = maps.of_file(f"/proc/{pid}/maps")
    edges = [edge + step for region in listed.regions for edge in region[:2] for step in (-1, 0)]
    questions = [(ask, address) for ask in ("at", "host_range") for address in [0, -1, 1 << 64, *edges]]
    # The second time a name has a place to be looked for, and the last name's is wrong.
    local_maps._last_seen["[stack]"] = listed.regions[0].start
    questions += [("named", name) for name in [table.MAPPING_NAME, "/libc.so", "absent"] * 2 + ["[stack]"]]
    wrong = [
        (ask, what)
        for ask, what in questions
        if getattr(local_maps.LocalMaps(pid, pid), ask)(what) != getattr(listed, ask)(what)
    ]
    print(wrong, len(edges) > 40, bool(listed.named(table.MAPPING_NAME)))
"""


def check(debugger, program, tmp_path, **options):
    (tmp_path / "probe.py").write_text(PROBE)
    as_old_kernel = "python local_maps._PROCMAP_QUERY = 0"
    commands = [*AT_STOP, f"source {tmp_path}/probe.py", "python probe()", as_old_kernel, "python probe()"]
    assert debug(debugger, program, commands, **options).all("python probe()") == ["[] True True\n"] * 2


def test_on_the_driver_double(double_debugger, double, tmp_path):
    check(double_debugger, tools.double_program("routes.cpp"), tmp_path, env=double)


@pytest.mark.gpu
def test_with_every_kind_of_cuda_memory(any_debugger, tmp_path):
    check(any_debugger, tools.cuda_program("memories.cu", "-G"), tmp_path, arguments=["idle"])
