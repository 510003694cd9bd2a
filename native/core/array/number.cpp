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

// The magnitudes of a float of one or two bytes count the steps up from its smallest.
std::optional<Element> round_to_small(DType dtype, double value) {
  const Traits format = traits(dtype);
  const auto holding = [&](int bits) { return load(dtype, element_of<uint16_t>(bits).bytes).re; };
  const int patterns = has_4_bits(dtype) ? 16 : 1 << (8 * format.size);
  if (!std::isfinite(value)) {
    for (int bits = patterns - 1; bits >= 0; --bits) {
      if (std::isnan(value) ? std::isnan(holding(bits)) : holding(bits) == value)
        return element_of<uint16_t>(bits);
    }
    return std::nullopt;
  }
  // float8_e8m0fnu has neither a sign nor a zero.
  const bool has_zero = holding(0) == 0;
  const int sign_bit = has_zero ? patterns / 2 : patterns;
  const int exponent = std::max(std::ilogb(value), format.min_exponent);
  const int steps =
      static_cast<int>(std::nearbyint(std::ldexp(std::fabs(value), format.fraction_bits - exponent))) +
      ((exponent - format.min_exponent) << format.fraction_bits) - (has_zero ? 0 : 1);
  if (steps < 0 || steps >= sign_bit || !std::isfinite(holding(steps)) || (value < 0 && !has_zero))
    return std::nullopt;
  const bool is_negative = std::signbit(value) && !std::isnan(holding(steps | sign_bit));
  return element_of<uint16_t>(is_negative ? steps | sign_bit : steps);
}

}  // namespace

std::optional<Element> round_to(DType dtype, const Number& number) {
  if (size_of(dtype) <= 2) return round_to_small(dtype, number.re);
  if (dtype == DType::float64 || dtype == DType::complex128) return element_of(number.re, number.im);
  const Element rounded = element_of(static_cast<float>(number.re), static_cast<float>(number.im));
  return load(dtype, rounded.bytes).is_finite() == number.is_finite() ? std::optional(rounded) : std::nullopt;
}

}  // namespace gpudiff
