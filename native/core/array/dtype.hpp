#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/portable.hpp"

// One row for each dtype, as in python/gpudiff_common/dtypes.py. The tolerances are those of
// torch.testing.assert_close. A decoder is a function of number.hpp, from the bits of one real number to its
// value. The first spelling is the canonical one.
//
// X(name, kind, bytes, fraction bits, exponent of the smallest normal, rtol, atol, decoder, DLPack's type
//   code, spellings)
#define GPUDIFF_DTYPES(X)                                                                                   \
  X(boolean, integer, 1, 0, 0, 0, 0, from_bool, 6, "bool,_bool")                                            \
  X(int8, integer, 1, 0, 0, 0, 0, as_is<int8_t>, 0, "int8,i8,int8_t,char,signed char")                      \
  X(int16, integer, 2, 0, 0, 0, 0, as_is<int16_t>, 0, "int16,i16,int16_t,short")                            \
  X(int32, integer, 4, 0, 0, 0, 0, as_is<int32_t>, 0, "int32,i32,int32_t,int")                              \
  X(int64, integer, 8, 0, 0, 0, 0, as_is<int64_t>, 0, "int64,i64,int64_t,long,long long")                   \
  X(uint8, integer, 1, 0, 0, 0, 0, as_is<uint8_t>, 1, "uint8,u8,uint8_t,uchar,unsigned char,byte")          \
  X(uint16, integer, 2, 0, 0, 0, 0, as_is<uint16_t>, 1, "uint16,u16,uint16_t,ushort,unsigned short")        \
  X(uint32, integer, 4, 0, 0, 0, 0, as_is<uint32_t>, 1, "uint32,u32,uint32_t,uint,unsigned,unsigned int")   \
  X(uint64, integer, 8, 0, 0, 0, 0, as_is<uint64_t>, 1,                                                     \
    "uint64,u64,uint64_t,size_t,ulong,unsigned long,unsigned long long")                                    \
  X(float8_e4m3fn, real, 1, 3, -6, 0, 0, from_e4m3, 10, "float8_e4m3fn,e4m3,f8e4m3,fp8_e4m3,__nv_fp8_e4m3") \
  X(float8_e5m2, real, 1, 2, -14, 0, 0, from_e5m2, 12, "float8_e5m2,e5m2,f8e5m2,fp8_e5m2,__nv_fp8_e5m2")    \
  X(float16, real, 2, 10, -14, 1e-3, 1e-5, from_float16, 2, "float16,f16,fp16,half,__half,_float16")        \
  X(bfloat16, real, 2, 7, -126, 1.6e-2, 1e-5, from_bfloat16, 4, "bfloat16,bf16,__nv_bfloat16,nv_bfloat16")  \
  X(float32, real, 4, 23, -126, 1.3e-6, 1e-5, as_is<float>, 2, "float32,f32,fp32,float")                    \
  X(float64, real, 8, 52, -1022, 1e-7, 1e-7, as_is<double>, 2, "float64,f64,fp64,double")                   \
  X(complex64, complex, 8, 23, -126, 1.3e-6, 1e-5, as_is<float>, 5,                                         \
    "complex64,c64,cucomplex,cufloatcomplex")                                                               \
  X(complex128, complex, 16, 52, -1022, 1e-7, 1e-7, as_is<double>, 5, "complex128,c128,cudoublecomplex")    \
  X(float8_e4m3fnuz, real, 1, 3, -7, 0, 0, from_e4m3fnuz, 11, "float8_e4m3fnuz,e4m3fnuz")                   \
  X(float8_e5m2fnuz, real, 1, 2, -15, 0, 0, from_e5m2fnuz, 13, "float8_e5m2fnuz,e5m2fnuz")                  \
  X(float8_e8m0fnu, real, 1, 0, -127, 0, 0, from_e8m0, 14,                                                  \
    "float8_e8m0fnu,e8m0,ue8m0,fp8_e8m0,__nv_fp8_e8m0")                                                     \
  X(float4_e2m1fn, real, 1, 1, 0, 0, 0, from_e2m1, -1,                                                      \
    "float4_e2m1fn,e2m1,fp4,fp4_e2m1,float4_e2m1fn_x2,__nv_fp4_e2m1")                                       \
  X(int4, integer, 1, 0, 0, 0, 0, from_int4, -1, "int4,s4")                                                 \
  X(uint4, integer, 1, 0, 0, 0, 0, from_uint4, -1, "uint4")

namespace gpudiff {

enum class DType : uint8_t {
#define X(name, ...) name,
  GPUDIFF_DTYPES(X)
#undef X
};

enum class Kind : uint8_t { integer, real, complex };

struct Traits {
  Kind kind;
  int size;
  int fraction_bits;
  int min_exponent;
  double rtol;
  double atol;
};

GPUDIFF_SHARED constexpr Traits traits(DType dtype) {
  switch (dtype) {
#define X(name, kind, size, fraction_bits, min_exponent, rtol, atol, ...) \
  case DType::name:                                                       \
    return {Kind::kind, size, fraction_bits, min_exponent, rtol, atol};
    GPUDIFF_DTYPES(X)  // NOLINT(bugprone-branch-clone): rows of a table may agree.
#undef X
  }
  return {};
}

GPUDIFF_SHARED constexpr int64_t size_of(DType dtype) { return traits(dtype).size; }
GPUDIFF_SHARED constexpr bool is_integer(DType dtype) { return traits(dtype).kind == Kind::integer; }
GPUDIFF_SHARED constexpr bool is_complex(DType dtype) { return traits(dtype).kind == Kind::complex; }
// Here such an element takes a byte, as in ml_dtypes. Memory that holds two to a byte is unpacked on reading.
GPUDIFF_SHARED constexpr bool has_4_bits(DType dtype) {
  return dtype == DType::float4_e2m1fn || dtype == DType::int4 || dtype == DType::uint4;
}

std::vector<DType> all_dtypes();
std::string name_of(DType dtype);
// Takes every spelling, in any letter case.
DType parse_dtype(const std::string& spelling);
std::optional<DType> dtype_of_dlpack(int type_code, int bits);

}  // namespace gpudiff
