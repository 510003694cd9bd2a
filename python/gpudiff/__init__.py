"""Compare arrays, and publish them as references for a debugger."""

from gpudiff._core import VERSION as __version__
from gpudiff.api import assert_close, compare
from gpudiff.arrays import device_array
from gpudiff.errors import Error
from gpudiff.reference.publishing import publish, serve
from gpudiff.report import Report

__all__ = ["Error", "Report", "__version__", "assert_close", "compare", "device_array", "publish", "serve"]
