// Quick tests that clear the elements which surely match. judge() decides all the rest.
#pragma once

#include <cstdint>
#include <type_traits>

#include "engine/rule/rule.hpp"

namespace gpudiff {

// A screen names the raw types that it loads, and narrows the dtypes for the compiler where it can.

// For dtypes with no screen of their own, and for misaligned data.
struct NoScreen {
  static constexpr bool kClears = false;
  using Actual = uint32_t;
  using Expected = uint32_t;
  GPUDIFF_SHARED static Number actual(DType dtype, const std::byte* at) { return load(dtype, at); }
  GPUDIFF_SHARED static Number expected(DType dtype, const std::byte* at) { return load(dtype, at); }
  GPUDIFF_SHARED static bool clears(Actual, Expected, const Rule&) { return false; }
  static bool fits(DType, DType) { return true; }
};

// Integers of one dtype: the same bits are the same value.
template <class Bits>
struct BitScreen {
  static constexpr bool kClears = true;
  using Actual = Bits;
  using Expected = Bits;
  GPUDIFF_SHARED static Number actual(DType dtype, const std::byte* at) {
    if (dtype == DType::boolean) return whole_number(load_as<Bits, true>(at) != 0 ? 1 : 0);
    if (dtype >= DType::uint8) return whole_number(load_as<Bits, true>(at));
    return whole_number(load_as<std::make_signed_t<Bits>, true>(at));
  }
  GPUDIFF_SHARED static Number expected(DType dtype, const std::byte* at) { return actual(dtype, at); }
  GPUDIFF_SHARED static bool clears(Bits a, Bits e, const Rule&) { return a == e; }
  static bool fits(DType a, DType e) {
    return a == e && is_integer(a) && !has_4_bits(a) && size_of(a) == sizeof(Bits);
  }
};

template <DType kActual, DType kExpected>
struct FloatScreen {
  template <DType kDType>
  using Raw = std::conditional_t<kDType == DType::float64, double,
                                 std::conditional_t<kDType == DType::float32, float, uint16_t>>;
  static constexpr bool kClears = true;
  using Actual = Raw<kActual>;
  using Expected = Raw<kExpected>;
  GPUDIFF_SHARED static Number actual(DType, const std::byte* at) { return load<true>(kActual, at); }
  GPUDIFF_SHARED static Number expected(DType, const std::byte* at) { return load<true>(kExpected, at); }

  template <DType kDType>
  GPUDIFF_SHARED static auto widen(Raw<kDType> raw) {
    if constexpr (kDType == DType::float16) {
      return from_float16(raw);
    } else if constexpr (kDType == DType::bfloat16) {
      return from_bfloat16(raw);
    } else {
      return raw;
    }
  }

  // The strict `<` sends infinities on to judge(), and every comparison with NaN is false.
  GPUDIFF_SHARED static bool clears(Actual raw_actual, Expected raw_expected, const Rule& rule) {
    const auto a = widen<kActual>(raw_actual);
    const auto e = widen<kExpected>(raw_expected);
    return (a == e) | (std::abs(a - e) < rule.sure_atol + rule.sure_rtol * std::abs(decltype(a - e){e}));
  }
  static bool fits(DType a, DType e) { return a == kActual && e == kExpected; }
};

#define GPUDIFF_FLOAT_SCREENS(X)                            \
  X(f16, FloatScreen<DType::float16, DType::float16>)       \
  X(bf16, FloatScreen<DType::bfloat16, DType::bfloat16>)    \
  X(f32, FloatScreen<DType::float32, DType::float32>)       \
  X(f64, FloatScreen<DType::float64, DType::float64>)       \
  X(f16_f32, FloatScreen<DType::float16, DType::float32>)   \
  X(bf16_f32, FloatScreen<DType::bfloat16, DType::float32>) \
  X(f32_f64, FloatScreen<DType::float32, DType::float64>)

// X(name, type). The first that fits is used.
#define GPUDIFF_SCREENS(X)       \
  X(bits8, BitScreen<uint8_t>)   \
  X(bits16, BitScreen<uint16_t>) \
  X(bits32, BitScreen<uint32_t>) \
  X(bits64, BitScreen<uint64_t>) \
  GPUDIFF_FLOAT_SCREENS(X)       \
  X(any, NoScreen)

}  // namespace gpudiff
