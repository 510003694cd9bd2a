"""The plugin as a guest in the user's debugger."""

import pytest

from gpudiff.cli.initfiles import loader
from support import tools
from support.debugger import AT_STOP, debug
from support.home import Home

SETTINGS = ("show", "show environment", "python import sys; print(sys.path)")
OTHER_EXTENSION = """
class Other(gdb.Command):
    stops = 0

    def invoke(self, line, from_tty):
        print("stops:", Other.stops)

def count(event):
    Other.stops += 1

Other("gpu-other", gdb.COMMAND_USER)
gdb.events.stop.connect(count)
# Names that the plugin uses too.
settings = paths = commands = "theirs"
"""


def test_loading_and_use_change_no_setting_and_print_nothing(any_debugger, good, tmp_path):
    def settings_after(*commands):
        steps = [*commands, "echo <settings>", *SETTINGS]
        words = [word for step in steps for word in ("-ex", step)]
        text = home.run(any_debugger, "-nx", "-batch", *words, tools.host_program("host.cpp"))
        before, _, after = text.partition("<settings>")
        # `show` also lists convenience variables, and what each "auto" now stands for.
        lines = [line for line in after.splitlines() if "gpu" not in line and "$_" not in line]
        return before, {line.partition("(currently")[0] for line in lines}

    home = Home(tmp_path)
    assert home.run(any_debugger, "-nx", "-batch", "-ex", f"source {loader()}") == ""
    report, settings = settings_after(f"source {loader()}", *AT_STOP, f"gpu-compare p@n {good}")
    assert "MISMATCH" in report and len(settings) > 100
    assert settings == settings_after(*AT_STOP)[1]


def test_it_can_be_sourced_twice_beside_another_extension(any_debugger, good, tmp_path):
    other = tmp_path / "other.py"
    other.write_text(OTHER_EXTENSION)
    again = [f"source {other}", "set gpu-compare show 2", f"source {loader()}"]
    checks = [f"gpu-compare p@n {good} --json", "gpu-other", "python print(settings, paths, commands)"]
    session = debug(
        any_debugger, tools.host_program("host.cpp"), [*again, *AT_STOP, *checks, "delete", "continue"]
    )
    assert session[2] == ""
    assert len(session.json(checks[0])["first"]) == 2
    assert (session[checks[1]], session[checks[2]]) == ("stops: 1\n", "theirs theirs theirs\n")
    session.assert_unharmed()


@pytest.fixture(scope="module")
def typos(gdb, tmp_path_factory):
    script = tmp_path_factory.mktemp("typos") / "reference.py"
    script.write_text("import numpy\nweights = numpy.zeros(3)\n")
    start = [f"gpu-reference {script}", "gpu-snapshot before ref:weights"]
    return debug(gdb, None, [*start, *TYPOS])


TYPOS = {
    "gpu-compare 1 2 --rtoll 1": "Did you mean --rtol?",
    "gpu-print snap:befor": "Did you mean before?",
    "gpu-print ref:wieghts": "weights",
    "gpu-print ref:weights --dtype flaot32": "float32",
    "set gpu-compare rtoll 1": "Did you mean rtol?",
}


@pytest.mark.parametrize("typed", TYPOS)
def test_a_typo_suggests_what_was_meant(typos, typed):
    assert TYPOS[typed] in typos[typed]
