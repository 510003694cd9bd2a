"""`set gpu-compare ...`: the defaults of the options."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import gdb

from .syntax import usages


def _tolerance(text: str) -> float | None:
    return None if text in ("auto", "") else usages.tolerance(text)


def _seconds(text: str) -> float:
    seconds = 1e9 if text == "unlimited" else usages.tolerance(text)
    if seconds == 0:
        raise ValueError("seconds above 0, or unlimited")
    return seconds


class _Setting(NamedTuple):
    name: str
    what: str
    details: str
    default: str | bool
    # gdb has no parameter type for fractions, so these are text that we read.
    read: Callable[[str], object] | None = None


_SETTINGS = (
    _Setting("rtol", "the relative tolerance", "A number, or auto for the dtype's own.", "auto", _tolerance),
    _Setting("atol", "the absolute tolerance", "A number, or auto for the dtype's own.", "auto", _tolerance),
    _Setting("show", "how many mismatches are listed", "--show overrides it.", "10", usages.count),
    _Setting("timeout", "the time limit of each wait", "In seconds, or unlimited.", "30", _seconds),
    _Setting(
        "sync", "whether commands wait for queued GPU work", "Off is --no-sync for every command.", True
    ),
    _Setting(
        "preload",
        "whether the helper is loaded into programs",
        "Off leaves only cuda-gdb's slow reads of device memory.",
        True,
    ),
)

_values: dict[str, Any] = {}


class _Parameter(gdb.Parameter):
    def __init__(self, setting: _Setting) -> None:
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
            names = "|".join(setting.name for setting in _SETTINGS)
            raise gdb.GdbError(f"Usage: {self._verb} gpu-compare {names}{' VALUE' * (self._verb == 'set')}")
        for setting in _SETTINGS:
            gdb.execute(f"show gpu-compare {setting.name}")


def register() -> None:
    _Prefix("set")
    _Prefix("show")
    for setting in _SETTINGS:
        _Parameter(setting)


def timeout() -> float:
    return float(_values["timeout"])


def preload() -> bool:
    return bool(_values["preload"])


def with_defaults(options: dict[str, Any]) -> dict[str, Any]:
    defaults = {"show": _values["show"], "timeout": timeout(), "no_sync": not _values["sync"]}
    if not options.get("exact") and "ulp" not in options:
        defaults.update(rtol=_values["rtol"], atol=_values["atol"])
    return {**defaults, **options}
