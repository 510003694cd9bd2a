"""`set gpu-compare ...`: the defaults of the options."""

from __future__ import annotations

from typing import Any

import gdb

from gpudiff_common.syntax.defaults import SETTINGS, Setting
from gpudiff_common.syntax.options import nearest

from . import terminal

_values: dict[str, Any] = {}


class _Parameter(gdb.Parameter):
    def __init__(self, setting: Setting) -> None:
        self.__doc__ = setting.details
        self.set_doc = f"Set {setting.what}."
        self.show_doc = f"Show {setting.what}."
        kind = gdb.PARAM_STRING_NOESCAPE if setting.read else gdb.PARAM_BOOLEAN
        super().__init__(f"gpu-compare {setting.name}", gdb.COMMAND_DATA, kind)
        self._setting = setting
        self.value = self._accepted = setting.default
        self.get_set_string()

    def get_set_string(self) -> str:
        name, read, given = self._setting.name, self._setting.read, self.value
        try:
            _values[name] = read(str(given).strip()) if read else given
        except ValueError as fault:
            self.value = self._accepted
            raise gdb.GdbError(
                f"gpu-compare {name} takes {fault}, not '{given}'. {self._setting.details}"
            ) from None
        self._accepted = given  # type: ignore[assignment]
        return ""

    def get_show_string(self, shown: str) -> str:
        return f"{self._setting.name}: {shown} ({self._setting.what})"


class _Prefix(gdb.Command):
    def __init__(self, verb: str) -> None:
        self.__doc__ = f"{verb.capitalize()} the defaults of gpudiff's commands."
        super().__init__(f"{verb} gpu-compare", gdb.COMMAND_DATA, gdb.COMPLETE_NONE, True)
        self._verb = verb

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument or self._verb == "set":
            names = [setting.name for setting in SETTINGS]
            usage = f"Usage: {self._verb} gpu-compare {'|'.join(names)}{' VALUE' * (self._verb == 'set')}"
            raise gdb.GdbError(f"{usage}.{nearest(argument.partition(' ')[0], names)}")
        for setting in SETTINGS:
            gdb.execute(f"show gpu-compare {setting.name}")


def register() -> None:
    _Prefix("set")
    _Prefix("show")
    for setting in SETTINGS:
        _Parameter(setting)


def timeout() -> float:
    return float(_values["timeout"])


def preload() -> bool:
    return bool(_values["preload"])


def with_defaults(options: dict[str, Any]) -> dict[str, Any]:
    defaults = {"show": _values["show"], "timeout": timeout(), "no_sync": not _values["sync"]}
    if not options.get("exact") and "ulp" not in options:
        defaults.update(rtol=_values["rtol"], atol=_values["atol"])
    if not options.get("json"):
        defaults.update(in_colour=terminal.has_colour(), width=terminal.width())
    return {**defaults, **options}
