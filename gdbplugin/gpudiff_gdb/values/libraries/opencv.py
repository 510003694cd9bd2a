"""OpenCV 4's matrices. Channels form a last axis, as they do in OpenCV's Python arrays."""

from __future__ import annotations

import gdb

from gpudiff_common.errors import Error

from .. import members
from ..dtypes import ITEM_SIZES
from ..layout import View
from ..members import UnknownLayout, member
from ..registry import container
from ..views import corrupt, view

_DEPTHS = ("uint8", "int8", "uint16", "int16", "int32", "float32", "float64", "float16")
_MAGIC = 0x42FF
_MAX_DIMS = 32


def _pixel(flags: int) -> tuple[str, int]:
    """The dtype, and the number of channels."""
    return _DEPTHS[flags & 7], (flags >> 3 & 511) + 1


def _image(value: gdb.Value, shape: list[int], steps: list[int]) -> View:
    dtype, channels = _pixel(int(member(value, "flags")))
    if channels > 1:
        shape, steps = [*shape, channels], [*steps, ITEM_SIZES[dtype]]
    return view(member(value, "data"), shape, byte_strides=steps, dtype=dtype)


def _pixel_size(flags: int) -> int:
    dtype, channels = _pixel(flags)
    return ITEM_SIZES[dtype] * channels


@container("cv::Mat")
def mat(value: gdb.Value) -> View:
    # OpenCV 5 packs the type into `flags` differently, and has no `size.p`.
    sizes, steps = member(value, "size.p"), member(value, "step.p")
    flags, dims = int(member(value, "flags")), int(member(value, "dims"))
    if flags >> 16 != _MAGIC or not 0 <= dims <= _MAX_DIMS:
        raise corrupt("its header is not that of a cv::Mat")
    if dims == 0:
        return _image(value, [0, 0], [0, 0])
    strides = members.integers(steps, dims)
    if int(member(value, "data")) and strides[-1] != _pixel_size(flags):
        raise UnknownLayout(value.type, "its step does not fit its type")
    return _image(value, members.integers(sizes, dims), strides)


@container("cv::cuda::GpuMat", "cv::cuda::HostMem")
def gpu_mat(value: gdb.Value) -> View:
    rows, cols, step, flags = (int(member(value, name)) for name in ("rows", "cols", "step", "flags"))
    if rows and cols and (flags >> 16 != _MAGIC or (rows > 1 and step < cols * _pixel_size(flags))):
        raise corrupt("its header is not that of a GpuMat")
    return _image(value, [rows, cols], [step, _pixel_size(flags)])


@container("cv::cuda::PtrStepSz")
def kernel_argument(value: gdb.Value) -> View:
    data = member(value, "data")
    shape = member(value, "rows"), member(value, "cols")
    return view(data, shape, byte_strides=(member(value, "step"), view(data).item_size))


@container("cv::UMat")
def umat(value: gdb.Value) -> View:
    member(value, "usageFlags")  # Fails for another library's UMat, which is then not refused.
    raise Error("a cv::UMat may lie in OpenCL memory. Compare the cv::Mat that getMat() returns")
