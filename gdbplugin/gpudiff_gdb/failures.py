"""Turns an exception into the message that the user sees."""

from __future__ import annotations

import os

import gdb

from gpudiff_common.errors import Error


def explain(error: BaseException) -> str:
    """The one place where any failure becomes a message."""
    if isinstance(error, KeyboardInterrupt):
        return "interrupted."
    if isinstance(error, (Error, gdb.error, OSError)):
        return str(error)
    if isinstance(error, SystemError) and "gdb thread object" in str(error):
        return "the selected thread has ended. Select another with `thread`, or `run` again."
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f"{os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}" if trace else "?"
    return f"this is a bug in gpudiff: {type(error).__name__} at {place}: {error}"
