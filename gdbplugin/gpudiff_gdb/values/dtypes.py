"""Which C++ types are numbers, and of which dtype."""

from __future__ import annotations

import re
import struct

import gdb

from gpudiff_common.dtypes import DTYPES, FOUR_BITS
from gpudiff_common.errors import Error

from . import names

ITEM_SIZES = {name: row.size for name, row in DTYPES.items()}

COMPLEX_TEMPLATES = {
    f"{scope}complex" for scope in ("", "std::", "cuda::std::", "thrust::", "c10::", "cutlass::", "Kokkos::")
}

# Types that look like integers or plain structs, and would be misread as such.
_REFUSED = (
    (
        re.compile(r"block_(?:[it]?q\d\w*|(?:mx|nv)fp4)"),
        "is a quantised ggml block. Dequantise it into a float buffer and compare that",
    ),
    (
        re.compile(
            r"__nv_fp[46](?:x\d)?_e\dm\d|(?:c10::)?Float[48]_\w+"
            r"|(?:cutlass::)?(?:float_u?e\dm\d\w*_t|integer_subbyte|tfloat32_t)"
        ),
        "is a narrow format that has no dtype here. Convert it to float in the program",
    ),
)

_CUTLASS_INTEGERS = {("4", "true"): "int4", ("4", "false"): "uint4"}

_known: dict[str, tuple[str, tuple[int, ...]]] = {}


class NoDtype(Error):
    """The elements cannot be read as numbers, unless the user says how."""


class ForeignBytes(NoDtype):
    """A number whose bytes do not mean what they do in the dtype of its size."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} is big-endian. Copy the values to a buffer in this machine's byte order")


def check_dtype(dtype: str) -> None:
    if dtype not in ITEM_SIZES:
        raise Error(f"{dtype!r} is not a dtype. Choose from: {', '.join(ITEM_SIZES)}")


def register_dtype(type_name: str, dtype: str, lanes: int | None = None) -> None:
    """Read the class or typedef of this name as one number of `dtype`, or as `lanes` of them.

    Lanes of 4 bits lie two to a byte.
    """
    check_dtype(dtype)
    name = names.plain(type_name)
    _known[name] = (dtype, () if lanes is None else (lanes,))
    _known.setdefault(names.unscoped(name), _known[name])


for _row in DTYPES.values():
    for _name in _row.cxx_types.split():
        register_dtype(_name, _row.name)
for _lanes in (2, 4):
    register_dtype(f"__nv_fp8x{_lanes}_e4m3", "float8_e4m3fn", _lanes)
    register_dtype(f"__nv_fp8x{_lanes}_e5m2", "float8_e5m2", _lanes)
    register_dtype(f"__nv_fp8x{_lanes}_e8m0", "float8_e8m0fnu", _lanes)
    register_dtype(f"__nv_fp4x{_lanes}_e2m1", "float4_e2m1fn", _lanes)
register_dtype("c10::Float4_e2m1fn_x2", "float4_e2m1fn", 2)
for _suffix in ("", "_raw"):
    register_dtype(f"__half2{_suffix}", "float16", 2)
    register_dtype(f"__nv_bfloat162{_suffix}", "bfloat16", 2)


def by_name(type_: gdb.Type) -> tuple[str, tuple[int, ...]] | None:
    """The dtype and lanes that a name stands for."""
    # Innermost first, because programs write `using half_t = __nv_bfloat16`.
    for name in reversed(list(names.aliases(type_))):
        if name in _known:
            dtype, lanes = _known[name]
            size = ITEM_SIZES[dtype] * (lanes[0] if lanes else 1)
            # The size tells a namesake apart, such as `typedef float half`. A declaration has none.
            if type_.sizeof in (0, (size + 1) // 2 if dtype in FOUR_BITS else size):
                return dtype, lanes
        if name in COMPLEX_TEMPLATES:
            part = names.arguments(names.full_name(type_))
            if part in (("float",), ("double",)):
                return ("complex64" if part == ("float",) else "complex128"), ()
        if names.unscoped(name) == "integer_subbyte":
            form = names.arguments(names.full_name(type_))
            if form in _CUTLASS_INTEGERS:
                return _CUTLASS_INTEGERS[form], ()
        if name == "cutlass::Array" and names.arguments(names.full_name(type_))[-1:] == ("false",):
            raise NoDtype(f"{name} packs narrow numbers into words. Cast the pointer to its element type")
        for pattern, reason in _REFUSED:
            if pattern.fullmatch(name):
                raise NoDtype(f"{name} {reason}")
    return None


def of_builtin(type_: gdb.Type) -> str | None:
    """The dtype of an arithmetic or enum type; None for any other kind of type."""
    type_ = type_.strip_typedefs()
    bits = 8 * type_.sizeof
    if type_.code == gdb.TYPE_CODE_BOOL:
        dtype = "bool" if bits == 8 else f"uint{bits}"
    elif type_.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM):
        dtype = f"int{bits}" if bits > 64 or _is_signed(type_) else f"uint{bits}"
    elif type_.code == gdb.TYPE_CODE_FLT:
        # Below 32 bits the size does not tell the format.
        dtype = f"float{bits}" if bits >= 32 else ""
    elif type_.code == gdb.TYPE_CODE_COMPLEX:
        dtype = f"complex{bits}" if type_.target().strip_typedefs().code == gdb.TYPE_CODE_FLT else ""
    else:
        return None
    if dtype not in ITEM_SIZES:
        raise NoDtype(
            f"{names.spelling(type_.unqualified())} has no dtype. "
            "Copy the values to a buffer of double or int64_t and compare that"
        )
    if not _is_little_endian(type_):
        raise ForeignBytes(f"this {names.spelling(type_.unqualified())}")
    return dtype


def _is_little_endian(type_: gdb.Type) -> bool:
    """gdb does not tell a type's byte order, but it reads by it."""
    if type_.code == gdb.TYPE_CODE_COMPLEX:
        return _is_little_endian(type_.target().strip_typedefs())
    if type_.code == gdb.TYPE_CODE_FLT:
        return float(gdb.Value(struct.pack("<f" if type_.sizeof == 4 else "<d", 1), type_)) == 1
    return int(gdb.Value((1).to_bytes(type_.sizeof, "little"), type_)) == 1


def _is_signed(type_: gdb.Type) -> bool:
    # Type.is_signed needs gdb 12.
    return int(gdb.Value(-1).cast(type_)) < 0
