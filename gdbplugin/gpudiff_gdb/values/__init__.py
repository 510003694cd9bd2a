"""Turns a gdb.Value into a Buffer, from its type and a container's own fields.

The data itself is never read: it may lie in device memory, where gdb sees zeros. Nothing in the program is
called.
"""

from . import libraries as libraries  # Importing an adapter registers it.
from .arrays import is_reversed
from .buffers import describe
from .dtypes import register_dtype
from .layout import View
from .members import member
from .registry import Adapter, container, register
from .scalars import scalar
from .views import view

__all__ = [
    "Adapter",
    "View",
    "container",
    "describe",
    "is_reversed",
    "member",
    "register",
    "register_dtype",
    "scalar",
    "view",
]
