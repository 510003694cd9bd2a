"""Types docs/tutorial.md into a shell and a debugger on a terminal, and expects each line that it shows."""

import os
import re
import sys

import pytest

from support import tools
from support.home import Home

BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", (tools.ROOT / "docs" / "tutorial.md").read_text(), re.M | re.S)


def steps():
    """The prompt, what is typed there, and the output."""
    text = "".join(body for language, body in BLOCKS if language == "console")
    parts = re.split(r"^(\$|\(gdb\)) (.*)\n", text, flags=re.M)[1:]
    return zip(parts[::3], parts[1::3], parts[2::3], strict=True)


def steady_lines(text, home):
    text = re.sub(r"[\d.,]+ m?s\b", "TIME", text.replace(str(home.path), "~"))
    return [line.rstrip() for line in text.splitlines()]


def test_the_tutorial_is_true(gdb, tmp_path):
    pexpect = pytest.importorskip("pexpect")
    home = Home(tmp_path)
    home.offer_only(gdb=gdb, gpudiff=f'exec "{sys.executable}" -m gpudiff "$@"')
    home.env.update(PATH=f"{home.env['PATH']}:{os.environ['PATH']}", TERM="dumb")
    for language, body in BLOCKS:
        if language != "console":
            (home.path / body.split()[1]).write_text(body)

    debugger = None
    for prompt, typed, shown in steps():
        if typed.startswith("gdb "):
            debugger = pexpect.spawn(
                "/bin/sh", ["-c", typed], cwd=home.path, env=home.env, encoding="utf-8", dimensions=(500, 200)
            )
            debugger.expect_exact("(gdb) ", timeout=60)
            output = debugger.before
        elif prompt == "$":
            output = home.run("/bin/sh", "-c", typed)
        else:
            debugger.sendline(typed)
            if debugger.expect_exact(["(gdb) ", pexpect.EOF, "Quit anyway?"], timeout=60) == 2:
                debugger.sendline("y")
                debugger.expect(pexpect.EOF)
            output = debugger.before
        lines = iter(steady_lines(output, home))
        assert all(line in lines for line in steady_lines(shown, home)), f"{typed}\n{output}"
    assert debugger and not debugger.isalive()
