"""The CUDA runtime's own types."""

from __future__ import annotations

import gdb

from gpudiff_common.errors import Error

from ..layout import View
from ..members import member
from ..registry import container
from ..views import corrupt, view


@container("cudaPitchedPtr")
def pitched_pointer(value: gdb.Value) -> View:
    # No shape: programs fill `xsize` with bytes or with elements, and the depth is not recorded.
    data, pitch = view(member(value, "ptr")), int(member(value, "pitch"))
    if data.address and not 0 < pitch < 1 << 40:
        raise corrupt(f"its pitch is {pitch}")
    return data._replace(pitch=pitch)


@container("cudaArray *", "cudaMipmappedArray *", "CUarray_st *", "CUmipmappedArray_st *")
def opaque_array(value: gdb.Value) -> View:
    raise Error(
        "a cudaArray has an opaque layout that only the driver can read. "
        "Copy it to linear memory with cudaMemcpy2DFromArray or cudaMemcpy3D, and compare that"
    )
