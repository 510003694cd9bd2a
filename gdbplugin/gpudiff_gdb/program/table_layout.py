"""The structures of native/inferior/preload/table.h. A test compares the two, field by field."""

from __future__ import annotations

from ctypes import Structure, c_char, c_int32, c_uint8, c_uint32, c_uint64

VERSION = 2
MAPPING_NAME = "/memfd:gpudiff-table"
KINDS = ("device", "pool", "vmm", "managed", "pinned")
STATES = ("freed", "live", "freeing", "freed_by_graph")
_BUCKET_BITS = 18


class RowLayout(Structure):
    _fields_ = (
        ("base", c_uint64),
        ("size", c_uint64),
        ("serial", c_uint64),
        ("context", c_uint64),
        ("capture", c_uint64),
        ("gpu", c_uint8 * 16),
        ("handle", c_uint8 * 64),
        ("next", c_uint32),
        ("has_handle", c_uint8),
        ("kind", c_uint8),
        ("state", c_uint8),
        ("device", c_uint8),
    )


class HeaderLayout(Structure):
    _fields_ = (
        ("version", c_uint32),
        ("pid", c_int32),
        ("from_start", c_uint8),
        ("overflowed", c_uint8),
        ("contexts_overflowed", c_uint8),
        ("writing", c_uint8),
        ("pageable_access", c_uint8),
        ("captures", c_int32),
        ("endpoint_descriptor", c_int32),
        ("rows_used", c_uint64),
        ("size_classes", c_uint64),
        ("wait_function", c_uint64),
        ("park_function", c_uint64),
        ("symbol_resolver", c_uint64),
        ("service_thread", c_uint64),
        ("endpoint", c_char * 4096),
        ("failure", c_char * 512),
        ("contexts", c_uint64 * 256),
    )


class TableLayout(HeaderLayout):
    """Too large to be read whole."""

    _fields_ = (  # type: ignore[assignment]
        ("buckets", c_uint32 * (1 << _BUCKET_BITS)),
        ("rows", RowLayout * (1 << 18)),
    )


def bucket(size_class: int, block: int) -> int:
    return ((block * 64 + size_class) * 0x9E3779B97F4A7C15 % 2**64) >> (64 - _BUCKET_BITS)
