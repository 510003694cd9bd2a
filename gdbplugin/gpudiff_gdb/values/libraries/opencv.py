"""OpenCV's matrices. Channels form a last axis, as they do in OpenCV's Python arrays."""

from __future__ import annotations

import os
import re
from functools import lru_cache

import gdb

from gpudiff_common.errors import Error

from .. import members, names
from ..dtypes import ITEM_SIZES
from ..layout import View
from ..members import UnknownLayout, member
from ..registry import container
from ..views import corrupt, view

_DEPTHS = (
    *("uint8", "int8", "uint16", "int16", "int32", "float32", "float64", "float16"),
    *("bfloat16", "bool", "uint64", "int64", "uint32"),
)
# A type has 12 bits: the depth in so many, by major version, and the channels in the rest.
_TYPE_MASK = 0xFFF
_DEPTH_BITS = {3: 3, 4: 3, 5: 5}
_LIBRARY = re.compile(r"libopencv_(?:core|world)\w*\.so\.(\d)")
_MAGIC = 0x42FF
_MAX_DIMS = 32


def _depth_bits_of_mat(type_: gdb.Type) -> int | None:
    """The release that widened the depth also changed how a Mat holds its sizes."""
    sizes = [members.field_type(field) for field in members.data_fields(type_) if field.name == "size"]
    kind = names.unscoped(names.full_name(sizes[0])) if sizes else None
    return {"MatSize": _DEPTH_BITS[4], "MatShape": _DEPTH_BITS[5]}.get(kind or "")


@lru_cache(maxsize=1)
def _depth_bits_in_program() -> int | None:
    """A GpuMat has the same members in every release, so the library's name or cv::Mat must tell."""
    libraries = [_LIBRARY.match(os.path.basename(file.filename or "")) for file in gdb.objfiles()]
    found = {_DEPTH_BITS.get(int(library[1])) for library in libraries if library}
    if found:
        return found.pop() if len(found) == 1 else None
    mat_type = names.defined_type("cv::Mat")
    return None if mat_type is None else _depth_bits_of_mat(mat_type)


gdb.events.new_objfile.connect(lambda _: _depth_bits_in_program.cache_clear())


def _pixel(value: gdb.Value, depth_bits: int | None) -> tuple[str, int]:
    """The dtype, and the number of channels."""
    number = int(member(value, "flags")) & _TYPE_MASK
    # The first eight types are the same in every release.
    if number < 8:
        return _DEPTHS[number], 1
    if depth_bits is None:
        raise UnknownLayout(value.type, f"its type {number} depends on OpenCV's version, which is not known")
    channels, depth = divmod(number, 1 << depth_bits)
    if depth >= len(_DEPTHS):
        raise UnknownLayout(value.type, f"its depth is {depth}")
    return _DEPTHS[depth], channels + 1


def _image(value: gdb.Value, shape: list[int], steps: list[int], dtype: str, channels: int) -> View:
    if channels > 1:
        shape, steps = [*shape, channels], [*steps, ITEM_SIZES[dtype]]
    return view(member(value, "data"), shape, byte_strides=steps, dtype=dtype)


@container("cv::Mat")
def mat(value: gdb.Value) -> View:
    sizes, steps = member(value, "size.p"), member(value, "step.p")
    flags, dims, has_data = (int(member(value, name)) for name in ("flags", "dims", "data"))
    most = members.length(sizes.type) if members.code(sizes.type) == gdb.TYPE_CODE_ARRAY else _MAX_DIMS
    if flags >> 16 != _MAGIC or not 0 <= dims <= most:
        raise corrupt("its header is not that of a cv::Mat")
    dtype, channels = _pixel(value, _depth_bits_of_mat(value.type))
    # With data, it is a single element, which OpenCV 5 allows.
    if dims == 0 and not has_data:
        return _image(value, [0, 0], [0, 0], dtype, channels)
    strides = members.integers(steps, dims)
    if has_data and strides and strides[-1] != ITEM_SIZES[dtype] * channels:
        raise UnknownLayout(value.type, "its step does not fit its type")
    return _image(value, members.integers(sizes, dims), strides, dtype, channels)


@container("cv::cuda::GpuMat", "cv::cuda::HostMem")
def gpu_mat(value: gdb.Value) -> View:
    rows, cols, step, flags = (int(member(value, name)) for name in ("rows", "cols", "step", "flags"))
    if rows and cols and flags >> 16 != _MAGIC:
        raise corrupt("its header is not that of a GpuMat")
    dtype, channels = _pixel(value, _depth_bits_in_program())
    pixel_size = ITEM_SIZES[dtype] * channels
    if rows > 1 and step < cols * pixel_size:
        raise corrupt("its rows overlap")
    return _image(value, [rows, cols], [step, pixel_size], dtype, channels)


@container("cv::cuda::PtrStepSz")
def kernel_argument(value: gdb.Value) -> View:
    data = member(value, "data")
    shape = member(value, "rows"), member(value, "cols")
    return view(data, shape, byte_strides=(member(value, "step"), view(data).item_size))


@container("cv::UMat")
def umat(value: gdb.Value) -> View:
    member(value, "usageFlags")  # Fails for another library's UMat, which is then not refused.
    raise Error("a cv::UMat may lie in OpenCL memory. Compare the cv::Mat that getMat() returns")
