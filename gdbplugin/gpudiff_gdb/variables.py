"""The convenience variables that describe the last comparison."""

from __future__ import annotations

import gdb

from gpudiff_common.protocol.jobs import CheckResult


def set_variables(result: CheckResult | None) -> None:
    gdb.set_convenience_variable("gpu_mismatches", result.mismatches if result else None)
    gdb.set_convenience_variable("gpu_first", result.first if result else None)
