"""How `gpu-break` and `gpu-launches` are written."""

from __future__ import annotations

from .options import Option, Usage


def positive(text: str, _: object = None) -> int:
    """With or without the commas that reports print."""
    groups = text.split(",")
    digits = "".join(groups) if all(len(group) == 3 for group in groups[1:]) else text
    if not (digits.isascii() and digits.isdigit() and 0 < len(digits.lstrip("0")) < 19):
        raise ValueError("a whole number, 1 or more")
    return int(digits)


def kernel_name(text: str, _: object = None) -> str:
    """A signature that was pasted is refused, since its template arguments could not be honoured."""
    if not (text.isprintable() and 0 < len(text) <= 65536) or set(text) & set("<( ") or text[0] == "-":
        raise ValueError("a kernel's name or a glob, without template arguments or parameters")
    if ":" in text.replace("::", ""):
        raise ValueError("a kernel's name or a glob, such as scale or *gemm*")
    return text


BREAK = Usage(
    "gpu-break",
    "Stop once a kernel has finished, in the code that launched it.",
    "[KERNEL]",
    0,
    1,
    (
        Option("--call", "Only the Nth launch of KERNEL.", "N", positive),
        Option("--launch", "In place of KERNEL: the program's Nth launch.", "N", positive),
        Option("--before", "Stop ahead of the launch."),
        Option("--inside", "Stop at the kernel's first instruction (cuda-gdb)."),
    ),
    """KERNEL is a name without parameters, or a glob. It needs no debug information.
At the stop, arg:N is parameter N, and before:N its memory before the launch.
ignore, commands, disable and delete work as on any breakpoint.

Examples:
  gpu-break scale --call 3
  gpu-compare arg:0@arg:2 ref:scale(before:0@arg:2, arg:1)
  gpu-break '*gemm*' --before""",
)
LAUNCHES = Usage(
    "gpu-launches",
    "Show the last N launches, oldest first, with their arguments.",
    "[N]",
    0,
    1,
    (Option("--json", "Print one line of JSON in place of the text."),),
    "N is 10 unless it is given. The last 4,095 launches are kept.",
)
