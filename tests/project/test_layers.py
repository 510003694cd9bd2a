"""The plugin imports only the standard library and gdb, and nothing else imports gdb."""

import ast
import re
import subprocess
import sys

import pytest

from gpudiff_gdb import paths
from support.tools import ROOT, run


def imports_of(path, **options):
    tree = ast.parse(path.read_text(), **options)
    for node in ast.walk(tree):
        if isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            node.body = []  # It never runs.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("folder", "needs"), [("gdbplugin", {"gdb", "gpudiff_common"}), ("python/gpudiff_common", set())]
)
def test_code_in_the_debugger_needs_only_python_3_8_and_gdb(folder, needs):
    found = {
        name for path in (ROOT / folder).rglob("*.py") for name in imports_of(path, feature_version=(3, 8))
    }
    assert found - sys.stdlib_module_names == needs


def test_nothing_else_imports_gdb():
    sources = list((ROOT / "python").rglob("*.py"))
    assert sources and not [path for path in sources if "gdb" in imports_of(path)]
    names = [".".join(path.relative_to(ROOT / "python").with_suffix("").parts) for path in sources]
    statements = [
        f"import {name.removesuffix('.__init__')}" for name in names if not name.endswith("__main__")
    ]
    run(
        sys.executable,
        "-c",
        "; ".join(["import sys; sys.modules['gdb'] = sys.modules['gpudiff_gdb'] = None", *statements]),
    )


@pytest.mark.parametrize(
    ("library", "prefixes"),
    [("preload", ("cu", "dlsym", "gpudiff_")), ("helper", ("gpudiff_",)), ("launches", ("gpudiff_",))],
)
def test_code_in_the_program_hides_its_symbols(library, prefixes):
    names = [
        line.split()[-1] for line in run("nm", "-D", "--defined-only", paths.library(library)).splitlines()
    ]
    assert names and [name for name in names if not name.startswith(prefixes)] == []


def test_the_preloaded_library_needs_only_libc():
    needed = [
        line
        for line in subprocess.check_output(
            ["readelf", "-d", paths.library("preload")], text=True
        ).splitlines()
        if "NEEDED" in line
    ]
    assert [line.rpartition("[")[2] for line in needed] == ["libc.so.6]"]


def test_no_type_is_an_alias_of_an_untyped_dictionary():
    """It looks like a type, and checks nothing. Write a Record or a TypedDict."""
    alias = re.compile(r"^(type )?\w+(: TypeAlias)? = (dict|Dict|Mapping)\[str, (Any|object)\]", re.M)
    sources = [path for folder in ("python", "gdbplugin") for path in (ROOT / folder).rglob("*.py*")]
    texts = {path: path.read_text() for path in sources if path.suffix in (".py", ".pyi")}
    assert texts and not [path for path, text in texts.items() if alias.search(text)]
