"""Imports and includes point one way: between the layers, and between the folders and modules of each."""

import ast
import graphlib
import re

import pytest

from support.tools import ROOT

NATIVE = ROOT / "native"
MAY_INCLUDE = {
    "core": set(),
    "engine": {"core"},
    "peer": {"core", "engine"},
    "rewriter": {"core"},
    "inferior": {"core", "engine", "peer", "rewriter"},
    "debugger": {"core", "peer"},
    "sdk": {"core", "engine", "peer"},
    "bindings": {"core", "engine", "peer"},
}
MAY_IMPORT = {
    "pytest_gpudiff": {"gpudiff"},
    "gpudiff_common": set(),
    "gpudiff": {"gpudiff_common"},
    "gpudiff_gdb": {"gpudiff_common"},
}


def includes():
    """Pairs of folders below native/: that of a file, and that of one of our headers which it includes."""
    for path in NATIVE.rglob("*"):
        if path.suffix in (".h", ".hpp", ".cpp", ".cu", ".cuh"):
            for name in re.findall(r'#include "(.*)"', path.read_text()):
                header = next((base / name for base in (NATIVE, path.parent) if (base / name).exists()), None)
                if header:
                    yield path.parent.relative_to(NATIVE).parts, header.parent.relative_to(NATIVE).parts


def imports():
    """Pairs of our modules, each as the parts of its name. Imports inside functions count too."""
    paths = {
        path.relative_to(base).with_suffix("").parts: path
        for base in (ROOT / "python", ROOT / "gdbplugin")
        for path in base.rglob("*.py*")
        if path.suffix in (".py", ".pyi")
    }
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text())):
            names = []
            if isinstance(node, ast.Import):
                names = [tuple(alias.name.split(".")) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = module[: -node.level] if node.level else ()
                base += tuple(node.module.split(".")) if node.module else ()
                names = [(*base, alias.name) for alias in node.names]
            for name in names:
                candidates = (name, (*name, "__init__"), name[:-1], (*name[:-1], "__init__"))
                target = next((it for it in candidates if it in paths), None)
                if target:
                    yield module, target


def assert_no_cycle(pairs):
    """Among the children of each folder, where a subfolder counts as one."""
    graph = graphlib.TopologicalSorter()
    for user, used in pairs:
        depth = next((i for i, (a, b) in enumerate(zip(user, used, strict=False)) if a != b), None)
        if depth is not None:
            graph.add("/".join(user[: depth + 1]), "/".join(used[: depth + 1]))
    assert list(graph.static_order())


@pytest.mark.parametrize(("pairs", "allowed"), [(includes, MAY_INCLUDE), (imports, MAY_IMPORT)])
def test_layers_use_only_those_below(pairs, allowed):
    found = {(user[0], used[0]) for user, used in pairs() if user[0] != used[0]}
    assert found and not {(user, used) for user, used in found if used not in allowed[user]}


@pytest.mark.parametrize("pairs", [includes, imports])
def test_there_is_no_cycle(pairs):
    assert_no_cycle(pairs())


def test_a_cycle_between_folders_is_seen():
    with pytest.raises(graphlib.CycleError):
        assert_no_cycle([(("a", "b", "x"), ("a", "c", "y")), (("a", "c", "z"), ("a", "b", "w"))])


def test_the_preloaded_library_includes_nothing_else_of_ours():
    assert {used for user, used in includes() if user == ("inferior", "preload")} == {("inferior", "preload")}
