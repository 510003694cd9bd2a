"""Where the C++ header and library are installed."""

import os

_PACKAGE = os.path.dirname(os.path.abspath(__file__))


def include_dir() -> str:
    """Holds gpudiff/check.hpp."""
    return os.path.join(_PACKAGE, "include")


def library_dir() -> str:
    """Holds libgpudiff.so."""
    return os.path.join(_PACKAGE, "lib")


def cmake_dir() -> str:
    """The value of gpudiff_DIR for find_package(gpudiff)."""
    return os.path.join(library_dir(), "cmake", "gpudiff")
