"""The file that an init file sources. It may be sourced again."""


def _load_gpudiff() -> None:
    import importlib.util
    import os
    import sys

    if "gpudiff_gdb.commands" in sys.modules:
        return
    # By its path: the directory above holds another Python's packages, which must stay off sys.path.
    directory = os.path.dirname(os.path.realpath(__file__))
    spec = importlib.util.spec_from_file_location("gpudiff_gdb", os.path.join(directory, "__init__.py"))
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    importlib.import_module("gpudiff_gdb.commands").register()
    importlib.import_module("gpudiff_gdb.program.events").connect()


_load_gpudiff()
del _load_gpudiff
