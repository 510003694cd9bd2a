// One element of any dtype, widened without loss, and how each dtype's bytes become one.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "core/array/dtype.hpp"

namespace gpudiff {

using Wide = __int128;

struct Number {
  double re = 0;  // For an integer, the nearest double.
  double im = 0;
  Wide whole = 0;  // Exact, where kind is integer.
  Kind kind = Kind::real;

  GPUDIFF_SHARED bool is_nan() const { return re != re || im != im; }
  GPUDIFF_SHARED bool is_finite() const { return fabs(re) < HUGE_VAL && fabs(im) < HUGE_VAL; }
};

GPUDIFF_SHARED Number real_number(double value) { return {value, 0, 0, Kind::real}; }
GPUDIFF_SHARED Number complex_number(double re, double im) { return {re, im, 0, Kind::complex}; }
template <class Integer>
GPUDIFF_SHARED Number whole_number(Integer value) {
  return {static_cast<double>(value), 0, static_cast<Wide>(value), Kind::integer};
}

// Not hypot(): its last bit differs between the CPU's and the GPU's libraries.
GPUDIFF_SHARED double modulus(double re, double im) {
  const double high = larger(fabs(re), fabs(im));
  if (im == 0) return high;
  const double scale = high > 0x1p500 ? 0x1p-600 : high < 0x1p-500 ? 0x1p600 : 1;
  return sqrt((re * scale) * (re * scale) + (im * scale) * (im * scale)) / scale;
}

template <class T>
GPUDIFF_SHARED T as_is(T value) {
  return value;
}

GPUDIFF_SHARED int from_bool(uint8_t bits) { return bits != 0 ? 1 : 0; }

GPUDIFF_SHARED float from_bfloat16(uint16_t bits) { return bits_as<float>(uint32_t{bits} << 16); }

GPUDIFF_SHARED float from_float16(uint16_t bits) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  // Without branches, so that loops over it vectorise; and without subnormal floats, which are slow.
  const uint32_t magnitude = bits & 0x7fffU;
  const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00U ? 224U << 23 : 112U << 23);
  const auto tiny = bits_as<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  const uint32_t is_tiny = -static_cast<uint32_t>(magnitude < 0x400U);
  return bits_as<float>((tiny & is_tiny) | (normal & ~is_tiny) | (uint32_t{bits} & 0x8000U) << 16);
#endif
}

GPUDIFF_SHARED float from_e5m2(uint8_t bits) { return from_float16(static_cast<uint16_t>(bits << 8)); }

GPUDIFF_SHARED float from_e4m3(uint8_t bits) {
  if ((bits & 0x7f) == 0x7f) return NAN;
  return from_float16(static_cast<uint16_t>((bits & 0x80) << 8 | (bits & 0x7f) << 7)) * 256;
}

// These have one zero, and give the bits of the other to their only NaN.
GPUDIFF_SHARED float from_e4m3fnuz(uint8_t bits) {
  if (bits == 0x80) return NAN;
  return from_float16(static_cast<uint16_t>((bits & 0x80) << 8 | (bits & 0x7f) << 7)) * 128;
}

GPUDIFF_SHARED float from_e5m2fnuz(uint8_t bits) {
  if (bits == 0x80) return NAN;
  // The highest exponent, which float8_e5m2 keeps for infinity and NaN.
  const bool is_large = (bits & 0x7c) == 0x7c;
  return from_e5m2(is_large ? bits - 4 : bits) * (is_large ? 1.0F : 0.5F);
}

GPUDIFF_SHARED double from_e8m0(uint8_t bits) {
  return bits == 0xff ? NAN : bits_as<double>(uint64_t{bits + 1023U - 127U} << 52);
}

GPUDIFF_SHARED float from_e2m1(uint8_t bits) {
  return from_float16(static_cast<uint16_t>((bits > 7 ? 0x8000 : 0) | (bits & 7) << 9)) * 0x1p14F;
}

GPUDIFF_SHARED int from_int4(uint8_t bits) { return (bits & 7) - (bits & 8); }
GPUDIFF_SHARED int from_uint4(uint8_t bits) { return bits & 15; }

// A GPU faults on a misaligned load, and users' pointers may be misaligned.
template <class T, bool kAligned = false>
GPUDIFF_SHARED T load_as(const std::byte* at) {
#ifdef __CUDA_ARCH__
  if (kAligned || reinterpret_cast<uintptr_t>(at) % sizeof(T) == 0) return *reinterpret_cast<const T*>(at);
#endif
  T value;
  memcpy(&value, at, sizeof value);
  return value;
}

// Only for decltype.
template <class Value, class Bits>
Bits parameter_of(Value (*decoder)(Bits));

template <Kind kKind, auto kDecoder, bool kAligned>
GPUDIFF_SHARED Number decode(const std::byte* at) {
  using Bits = decltype(parameter_of(kDecoder));
  const auto value = kDecoder(load_as<Bits, kAligned>(at));
  if constexpr (kKind == Kind::integer) {
    return whole_number(value);
  } else if constexpr (kKind == Kind::real) {
    return real_number(value);
  } else {
    return complex_number(value, kDecoder(load_as<Bits, kAligned>(at + sizeof(Bits))));
  }
}

template <bool kAligned = false>
GPUDIFF_SHARED Number load(DType dtype, const std::byte* at) {
  switch (dtype) {
#define X(name, kind, size, fraction_bits, min_exponent, rtol, atol, decoder, ...) \
  case DType::name:                                                                \
    return decode<Kind::kind, &decoder, kAligned>(at);
    GPUDIFF_DTYPES(X)
#undef X
  }
  return {};
}

// The bytes of one element.
struct alignas(16) Element {
  std::byte bytes[16];
};

struct ElementPair {
  Element actual;
  Element expected;
};

// The nearest value of a floating dtype, ties to even. Empty if the number is outside its range.
std::optional<Element> round_to(DType dtype, const Number& number);

}  // namespace gpudiff
