#include "core/array/number.hpp"

#include <algorithm>

namespace gpudiff {
namespace {

template <class T>
Element element_of(T first, T second = {}) {
  Element element{};
  memcpy(element.bytes, &first, sizeof(T));
  memcpy(element.bytes + sizeof(T), &second, sizeof(T));
  return element;
}

// The encoding of a float of one or two bytes: its magnitudes count the steps up from zero.
uint16_t encode_small(DType dtype, double value) {
  const Traits format = traits(dtype);
  const int sign_bit = 1 << (8 * format.size - 1);
  const int nan = sign_bit - 1;
  if (std::isnan(value)) return nan;
  // Some formats spend the bits of infinity on a finite value.
  const auto infinity = static_cast<uint16_t>(sign_bit - (1 << format.fraction_bits));
  const int overflow = load(dtype, element_of(infinity).bytes).is_finite() ? nan : infinity;
  const double magnitude = std::min(std::fabs(value), 0x1p200);
  const int exponent = std::max(std::ilogb(magnitude), format.min_exponent);
  const int steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, format.fraction_bits - exponent))) +
                    ((exponent - format.min_exponent) << format.fraction_bits);
  return std::min(steps, overflow) | (std::signbit(value) ? sign_bit : 0);
}

}  // namespace

Element round_to(DType dtype, const Number& number) {
  if (size_of(dtype) <= 2) return element_of(encode_small(dtype, number.re));
  if (dtype == DType::float64 || dtype == DType::complex128) return element_of(number.re, number.im);
  return element_of(static_cast<float>(number.re), static_cast<float>(number.im));
}

}  // namespace gpudiff
