"""Tab completion, the TUI and narrow windows, on a terminal."""

import re

import numpy as np
import pytest

from support import tools
from support.debugger import AT_STOP, Terminal

COMPLETIONS = {
    "gpu-comp": "gpu-compare",
    "gpu-compare p --nan": "gpu-compare p --nan-differs",
    "gpu-compare p --ref-dt": "gpu-compare p --ref-dtype",
    "gpu-compare p --dtype bf": "gpu-compare p --dtype bfloat16",
    "gpu-compare p --dtype=bf": "gpu-compare p --dtype=bfloat16",
    "gpu-compare other_par": "gpu-compare other_particles",
    "gpu-compare p@nega": "gpu-compare p@negative",
    "gpu-compare p ref:wei": "gpu-compare p ref:weights",
    "gpu-compare p ref:f(p, ref:wei": "gpu-compare p ref:f(p, ref:weights",
    "gpu-compare p snap:be": "gpu-compare p snap:before",
    "gpu-compare p layers.n": "gpu-compare p layers.npz",
    "gpu-compare p layers.npz:fc1.b": "gpu-compare p layers.npz:fc1.bias",
    "gpu-compare p ./dat": "gpu-compare p ./data/out-1.npy",
    "gpu-compare p file:data/ou": "gpu-compare p file:data/out-1.npy",
    "gpu-compare p missing.npz:": "gpu-compare p missing.npz:",
    "gpu-reference --python python refe": "gpu-reference --python python reference.py",
    "gpu-watch stop_he": "gpu-watch stop_here",
    "set gpu-compare ti": "set gpu-compare timeout",
}


def test_tab_completes(any_debugger, tmp_path):
    (tmp_path / "reference.py").write_text("import numpy\nweights = numpy.zeros(3)\n")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "out-1.npy").touch()
    np.savez(tmp_path / "layers.npz", **{"fc1.bias": [1], "fc1.weight": [2]})
    with Terminal(any_debugger, tools.host_program("host.cpp")) as terminal:
        terminal.run(*AT_STOP, f"cd {tmp_path}", "gpu-reference reference.py", "gpu-snapshot before global")
        completed = {}
        for typed in COMPLETIONS:
            # Ctrl-A goes to the start of the line, where `echo` makes gdb show what the line now holds.
            terminal.child.send(f"{typed}\t\x01echo =>\x05\\n\n")
            terminal.child.expect(r"\n=>(.*?) *\r\n")
            completed[typed] = terminal.child.match[1]
            assert "Exception" not in terminal.child.before
            terminal.wait()
    assert completed == COMPLETIONS


def test_a_narrow_window_without_colour_gets_the_whole_report(gdb, good):
    with Terminal(gdb, tools.host_program("host.cpp"), env={"NO_COLOR": "1"}) as terminal:
        wide = terminal.run(*AT_STOP, f"gpu-compare p@n {good}")
        narrow = terminal.run("set width 40", "set style enabled on", f"gpu-compare p@n {good}")
    assert "\x1b" not in narrow
    assert re.sub(r"\s|\d+ ms", "", wide.partition("MISMATCH")[2]) == re.sub(
        r"\s|\d+ ms", "", narrow.partition("MISMATCH")[2]
    )
    assert "worst" in narrow


def test_the_report_lands_in_the_tui_command_window(gdb, good):
    with Terminal(gdb, tools.host_program("host.cpp"), env={"TERM": "xterm"}) as terminal:
        terminal.run(*AT_STOP)
        if "Undefined" in terminal.run("help tui enable"):
            pytest.skip("needs a gdb with the TUI")
        terminal.child.sendline("tui enable")
        terminal.child.expect_exact("host.cpp")
        terminal.child.sendline(f"gpu-compare p@n {good}")
        for part in ("MISMATCH", "worst", "float32"):
            terminal.child.expect_exact(part)
        terminal.child.sendline("tui disable")
        terminal.child.sendline("print $gpu_mismatches + 100")
        terminal.child.expect_exact("103")
