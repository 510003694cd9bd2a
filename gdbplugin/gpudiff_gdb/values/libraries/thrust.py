"""Thrust's vectors, pointers and iterators."""

from __future__ import annotations

import gdb

from ..layout import View
from ..members import member
from ..registry import container
from ..views import corrupt, view


# device_vector, host_vector and universal_vector add nothing to this base.
@container("thrust::detail::vector_base")
def vector(value: gdb.Value) -> View:
    size, capacity = int(member(value, "m_size")), int(member(value, "m_storage.m_size"))
    if size > capacity:
        raise corrupt(f"its size {size} exceeds its capacity {capacity}")
    return view(member(value, "m_storage.m_begin"), size)


# Not their common base, iterator_adaptor: reverse and transform iterators have it too.
@container("thrust::device_ptr", "thrust::pointer", "thrust::detail::normal_iterator")
def pointer(value: gdb.Value) -> View:
    return view(member(value, "m_iterator"))
