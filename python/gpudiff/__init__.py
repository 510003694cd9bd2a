"""Compare arrays, publish them as references for a debugger, and check them in lockstep with a program."""

from gpudiff._core import VERSION as __version__
from gpudiff.api import assert_close, compare
from gpudiff.arrays import device_array
from gpudiff.building import cmake_dir, include_dir, library_dir
from gpudiff.reference.checking import Verdict, check
from gpudiff.reference.publishing import publish, serve
from gpudiff.report import Report
from gpudiff_common.errors import Error

__all__ = [
    "Error",
    "Report",
    "Verdict",
    "__version__",
    "assert_close",
    "check",
    "cmake_dir",
    "compare",
    "device_array",
    "include_dir",
    "library_dir",
    "publish",
    "serve",
]
