"""Tells the user's own code among the callers of the driver."""

from __future__ import annotations

import re
from typing import NamedTuple, Sequence

_OUR_LIBRARY = re.compile(r"libgpudiff_|libcuda\.so|libcudadebugger")
_NVIDIA_LIBRARY = re.compile(r"lib(cu(dart|blas|fft|dnn|solver|sparse|rand|tensor|pti)|nccl|npp|nvjpeg)")
# These may have line numbers, and are callers of the user's code.
_SYSTEM_LIBRARY = re.compile(r"lib(c|pthread|stdc\+\+|gomp|ffi)[.-]|(lib)?python\d")
_RUNTIME_FUNCTION = re.compile(r"_*(cuda[A-Z]|cudart|libcudart_|device_stub_|wrapper__device_stub_)")
_TOOLKIT_FILE = re.compile(r"/(thrust|cub|cccl|crt|c\+\+|cuda/std)/|cuda_runtime\w*\.h$|\.stub\.c$|/tmpxft_")


class Place(NamedTuple):
    """One frame, which may be an inlined call."""

    library: str  # Its file's name, without the folder.
    function: str
    file: str | None
    line: int


def _plain_name(function: str) -> str:
    """Without return type, namespaces, template arguments and parameters."""
    return (
        re.split(r"[<(]", function.replace("(anonymous namespace)::", ""))[0].split(" ")[-1].split("::")[-1]
    )


def index_of_users(places: Sequence[Place], kernel: str | None) -> int | None:
    """The innermost place with a line of the user's, or else the innermost outside NVIDIA's code."""
    # nvcc launches a kernel from a host function of the same name.
    stub = _plain_name(kernel) if kernel else None
    outside = [
        index
        for index, place in enumerate(places)
        if not _OUR_LIBRARY.match(place.library)
        and not _NVIDIA_LIBRARY.match(place.library)
        and not _RUNTIME_FUNCTION.match(_plain_name(place.function))
        and not _TOOLKIT_FILE.search(place.file or "")
    ]
    # The runtime is linked statically, and many of its functions have no name.
    named = [index for index in outside if places[index].function]
    if named and _plain_name(places[named[0]].function) == stub:
        outside = [index for index in outside if index > named[0]]
    own = [index for index in outside if not _SYSTEM_LIBRARY.match(places[index].library)]
    with_lines = [index for index in own if places[index].file]
    same_library = [index for index in own if places[index].library == places[own[0]].library]
    with_names = [index for index in same_library if places[index].function]
    return next(iter(with_lines + with_names + outside), None)


def users_line(places: Sequence[Place], kernel: str | None) -> str | None:
    """As FILE:LINE. The places are innermost first."""
    index = index_of_users(places, kernel)
    place = None if index is None else places[index]
    if not place or not place.file or _SYSTEM_LIBRARY.match(place.library):
        return None
    return f"{place.file.rpartition('/')[2]}:{place.line}"
