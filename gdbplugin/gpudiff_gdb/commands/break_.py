"""`gpu-break`"""

from __future__ import annotations

from gpudiff_common.errors import Error
from gpudiff_common.syntax.launches import BREAK, kernel_name
from gpudiff_common.syntax.words import split_words, unquote

from .. import terminal
from ..launches import breakpoint


def run(line: str) -> None:
    words, options = BREAK.parse(split_words(line), int)
    if not words and not options:
        listed = [str(it) for it in breakpoint.breakpoints if it.breakpoint.is_valid()]
        terminal.write("\n".join(listed or [f"No breakpoints on launches. {BREAK.line}"]) + "\n")
        return
    if "before" in options and "inside" in options:
        raise Error("--before and --inside are different stops. Set a breakpoint for each.")
    if "launch" in options and (words or "call" in options):
        raise Error("--launch N names one launch by itself. For the Nth of a kernel, write KERNEL --call N.")
    if not words and "launch" not in options:
        raise Error("name a kernel, or give --launch N. '*' means every kernel.")
    try:
        kernel = kernel_name(unquote(words[0])) if words else None
    except ValueError as fault:
        raise Error(f"KERNEL is {fault}, not {words[0]}.") from None
    if kernel and kernel.isdigit():
        raise Error(f"{kernel} is not a kernel's name. For a launch's number, write --launch {kernel}.")
    when = next((key for key in ("before", "inside") if key in options), "after")
    made = breakpoint.LaunchBreakpoint(kernel, options.get("call"), options.get("launch"), when)
    terminal.write(f"{made}\n")
    passed = made.trap.why_too_late()
    if passed:
        terminal.write(f"warning: {passed}, so this stops in the next run.\n")
