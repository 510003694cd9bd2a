"""`gpudiff install`, `uninstall` and `loader`."""

import shutil

import pytest

ASK = ("-batch", "-ex", "help gpu-compare")
SUMMARY = "Compare two arrays"


@pytest.mark.parametrize(
    "before", [None, b"", b"set confirm off\n", b"set confirm off", b"# caf\xe9\r\nset confirm off\r\n\n"]
)
def test_twice_leaves_one_line_and_uninstall_restores_the_bytes(home, before):
    files = [home.path / ".gdbinit", home.path / ".cuda-gdbinit"]
    if before is not None:
        for file in files:
            file.write_bytes(before)
    assert home.gpudiff("install").count("Added") == 2
    assert home.gpudiff("install").count("already") == 2
    for file in files:
        *own, ours = file.read_bytes().splitlines()
        assert own == (before or b"").splitlines() and b"loader.py" in ours
    home.gpudiff("uninstall")
    assert [file.read_bytes() if file.exists() else None for file in files] == [before] * 2
    assert "no init file" in home.gpudiff("uninstall")


def test_lines_added_afterwards_are_kept(home):
    file = home.path / ".gdbinit"
    file.write_text("first")
    home.gpudiff("install")
    file.write_text(file.read_text() + "last\n")
    home.gpudiff("uninstall")
    assert file.read_text() == "first\nlast\n"


def test_a_link_stays_a_link_and_the_mode_is_kept(home):
    real, link = home.path / "dotfile", home.path / ".gdbinit"
    real.write_text("set confirm off\n")
    real.chmod(0o640)
    link.symlink_to(real)
    home.gpudiff("install")
    assert link.is_symlink() and "loader.py" in real.read_text()
    home.gpudiff("uninstall")
    assert link.is_symlink() and (real.read_text(), real.stat().st_mode & 0o777) == (
        "set confirm off\n",
        0o640,
    )


def test_a_file_that_cannot_be_changed_is_an_error_that_gives_the_line(home):
    (home.path / ".gdbinit").mkdir()
    assert f"source {home.gpudiff('loader')}" in home.gpudiff("install", status=2)


@pytest.mark.parametrize("folder", [".config", "elsewhere"])
def test_the_xdg_file_is_used_where_it_exists(home, gdb, folder):
    file = home.path / folder / "gdb" / "gdbinit"
    file.parent.mkdir(parents=True)
    file.touch()
    if folder != ".config":
        home.env["XDG_CONFIG_HOME"] = str(home.path / folder)
    home.gpudiff("install")
    assert SUMMARY in home.run(gdb, *ASK) and not (home.path / ".gdbinit").exists()
    home.gpudiff("uninstall")
    assert file.read_bytes() == b""


def test_the_debugger_then_loads_it(home, any_debugger):
    assert SUMMARY in home.run(any_debugger, "-iex", f"source {home.gpudiff('loader').strip()}", *ASK)
    home.gpudiff("install")
    assert SUMMARY in home.run(any_debugger, *ASK)
    home.gpudiff("uninstall")
    assert "Undefined command" in home.run(any_debugger, *ASK, status=1)


def test_a_moved_or_removed_installation_does_not_break_the_start(home, gdb):
    old = home.copy_installation("it's a café")
    home.gpudiff("install")
    home.offer_only(gdb=gdb)
    assert "MISMATCH" in home.gpudiff("demo")

    new = old.rename(home.path / "moved")
    home.env["PYTHONPATH"] = str(new)
    assert home.run(gdb, "-batch") == ""
    assert "gpudiff moved" in home.gpudiff("doctor", status=2)
    home.gpudiff("install")
    assert SUMMARY in home.run(gdb, *ASK)
    assert len((home.path / ".gdbinit").read_text().splitlines()) == 1

    shutil.rmtree(new)
    assert home.run(gdb, "-batch") == ""


def test_a_mistyped_command_suggests_the_nearest(home):
    assert "Did you mean install?" in home.gpudiff("instal", status=2)
