"""Runs a script for `gpu-reference`, and publishes its top-level arrays and functions."""

import functools
import inspect
import os
import sys
import traceback
import types
from collections.abc import Callable

from gpudiff import arrays
from gpudiff.reference import publishing


def _is_worth_publishing(name: str, value: object) -> bool:
    if name.startswith("_") or inspect.isclass(value):
        return False
    return arrays.is_array(value) or (
        callable(value) and not str(getattr(value, "__module__", "")).startswith(("gpudiff", "typing"))
    )


def main(arguments: list[str], ready: Callable[[], None]) -> None:
    path = arguments[0]
    script = types.ModuleType("__main__")
    script.__file__ = path
    reference = publishing.current()
    announce = functools.cache(ready)

    def top_level(with_arrays: bool) -> dict[str, object]:
        return {
            name: value
            for name, value in vars(script).copy().items()
            if _is_worth_publishing(name, value) and (with_arrays or not arrays.is_array(value))
        }

    def publish_top_level(with_arrays: bool = True) -> None:
        for name, fault in reference.names.follow(lambda: top_level(with_arrays)).items():
            print(f"{name} is not published: {fault}")
        announce()

    reference.script = publishing.ScriptHooks(
        on_serve=publish_top_level,
        # Its arrays are still changing: those that it checks are the ones to compare with.
        on_check=functools.cache(lambda: publish_top_level(with_arrays=False)),
    )
    sys.modules["__main__"], sys.argv = script, arguments
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    try:
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec", dont_inherit=True), vars(script))
    except SystemExit as exit:
        if exit.code:
            raise
    except Exception as error:
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        sys.exit(1)
    publishing.serve()
