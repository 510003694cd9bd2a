"""The file that an init file sources. It may be sourced again."""


def _load_gpudiff() -> None:
    import importlib.util
    import os
    import sys

    if "gpudiff_gdb.commands" in sys.modules:
        return
    # By their paths: this folder holds another Python's packages, which must stay off sys.path.
    packages = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    for name in ("gpudiff_common", "gpudiff_gdb"):
        spec = importlib.util.spec_from_file_location(name, os.path.join(packages, name, "__init__.py"))
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    importlib.import_module("gpudiff_gdb.commands").register()
    importlib.import_module("gpudiff_gdb.program.startup").connect()


_load_gpudiff()
del _load_gpudiff
