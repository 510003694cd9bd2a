"""The dtypes, a row for each. native/core/array/dtype.hpp has the same rows, and a test compares the two."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence


class DType(NamedTuple):
    name: str
    size: int
    # Its code in a .safetensors file, if that format has one.
    safetensors: str | None = None
    # Its number in c10::ScalarType. Those numbers are fixed, because saved models hold them.
    torch: int | None = None
    # The module that has a NumPy dtype of this name.
    module: str = "numpy"
    # The C++ classes and typedefs that hold one such number, where their definition does not show it.
    cxx_types: str = ""


_ROWS = (
    DType("bool", 1, "BOOL", 11),
    DType("int8", 1, "I8", 1),
    DType("int16", 2, "I16", 2),
    DType("int32", 4, "I32", 3),
    DType("int64", 8, "I64", 4),
    DType("uint8", 1, "U8", 0),
    DType("uint16", 2, "U16", 27),
    DType("uint32", 4, "U32", 28),
    DType("uint64", 8, "U64", 29),
    DType(
        "float8_e4m3fn",
        1,
        "F8_E4M3",
        24,
        "ml_dtypes",
        "__nv_fp8_e4m3 c10::Float8_e4m3fn cutlass::float_e4m3_t",
    ),
    DType(
        "float8_e5m2", 1, "F8_E5M2", 23, "ml_dtypes", "__nv_fp8_e5m2 c10::Float8_e5m2 cutlass::float_e5m2_t"
    ),
    DType(
        "float16",
        2,
        "F16",
        5,
        cxx_types="__half __half_raw __nv_half _Float16 __fp16 c10::Half Eigen::half cutlass::half_t "
        "ggml_fp16_t ggml_half cv::float16_t cv::hfloat",
    ),
    DType(
        "bfloat16",
        2,
        "BF16",
        15,
        "ml_dtypes",
        "__nv_bfloat16 __nv_bfloat16_raw __bf16 c10::BFloat16 Eigen::bfloat16 cutlass::bfloat16_t "
        "ggml_bf16_t cv::bfloat",
    ),
    DType("float32", 4, "F32", 6),
    DType("float64", 8, "F64", 7),
    DType("complex64", 8, "C64", 9, cxx_types="cuComplex cuFloatComplex cufftComplex"),
    DType("complex128", 16, None, 10, cxx_types="cuDoubleComplex cufftDoubleComplex"),
    DType("float8_e4m3fnuz", 1, "F8_E4M3FNUZ", 26, "ml_dtypes", "c10::Float8_e4m3fnuz"),
    DType("float8_e5m2fnuz", 1, "F8_E5M2FNUZ", 25, "ml_dtypes", "c10::Float8_e5m2fnuz"),
    DType(
        "float8_e8m0fnu",
        1,
        "F8_E8M0",
        44,
        "ml_dtypes",
        "__nv_fp8_e8m0 c10::Float8_e8m0fnu cutlass::float_ue8m0_t",
    ),
    DType("float4_e2m1fn", 1, "F4", 45, "ml_dtypes", "__nv_fp4_e2m1 cutlass::float_e2m1_t"),
    DType("int4", 1, module="ml_dtypes"),
    DType("uint4", 1, module="ml_dtypes"),
)
DTYPES = {row.name: row for row in _ROWS}
# Their size is the byte that ml_dtypes gives each. Programs and most files hold two in a byte.
FOUR_BITS = ("float4_e2m1fn", "int4", "uint4")


def split_bytes(shape: Sequence[int], strides: Sequence[int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The layout of the halves of these bytes. The contiguous axis doubles, or a last one is added."""
    doubled = [2 * stride for stride in strides]
    contiguous = [axis for axis, stride in enumerate(strides) if stride == 1]
    if not contiguous:
        return (*shape, 2), (*doubled, 1)
    # A stride says nothing where the extent is 1.
    is_dense = all(n == 1 or strides[axis] == math.prod(shape[axis + 1 :]) for axis, n in enumerate(shape))
    axis = len(shape) - 1 if is_dense else max(contiguous, key=lambda axis: (shape[axis] > 1, axis))
    doubled[axis] = 1
    return (*shape[:axis], 2 * shape[axis], *shape[axis + 1 :]), tuple(doubled)
