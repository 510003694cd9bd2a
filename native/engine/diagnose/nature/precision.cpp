#include "engine/diagnose/nature/precision.hpp"

#include <algorithm>
#include <bit>

namespace gpudiff {
namespace {

constexpr double kMostOfHalves = 0x1p-7;

Precision precision_of(DType dtype) {
  if (is_complex(dtype)) dtype = dtype == DType::complex64 ? DType::float32 : DType::float64;
  const Traits format = traits(dtype);
  const double step = std::ldexp(1.0, -format.fraction_bits);
  // Sums are kept in float32 or better, so only those two formats gather the errors of many steps.
  const double most = dtype == DType::float64   ? 0x1p-36
                      : dtype == DType::float32 ? 0x1p-15
                      : size_of(dtype) == 2     ? 1.4 * step
                                                : step / 2;
  return {name_of(dtype), format.fraction_bits, std::ldexp(1.0, format.min_exponent), most};
}

// How many bits of the fraction the value needs.
int bits_used(double value) { return 52 - std::min(52, std::countr_zero(bits_as<uint64_t>(value))); }

// Small whole numbers fit every format, so the format must also be used to its last bit, at every size.
bool was_converted_from(DType dtype, const Background& background, double Point::*side) {
  const int bits = traits(dtype).fraction_bits;
  std::vector<double> sizes;
  size_t misfits = 0;
  for (const Stretch& stretch : background.stretches) {
    const double value = stretch.points[stretch.points.size() / 2].*side;
    misfits += bits_used(value) > bits ? 1 : 0;
  }
  if (16 * misfits > background.stretches.size()) return false;
  misfits = 0;
  for (const Stretch& stretch : background.stretches) {
    for (const Point& point : stretch.points) {
      misfits += bits_used(point.*side) > bits ? 1 : 0;
      if (point.*side != 0) sizes.push_back(fabs(point.*side));
    }
  }
  if (sizes.size() < 32 || 16 * misfits > sizes.size()) return false;
  const double low = quantile(sizes, 0.25);
  const size_t full =
      std::ranges::count_if(sizes, [&](double it) { return it <= low && bits_used(it) == bits; });
  const bool is_whole = std::ranges::all_of(sizes, [](double it) { return it == std::floor(it); });
  return 16 * full >= sizes.size() && (!is_whole || low >= std::ldexp(2.0, bits));
}

bool fits_float16(const Background& background) {
  return std::ranges::all_of(background.stretches, [](const Stretch& stretch) {
    return std::ranges::all_of(stretch.points, [](const Point& it) { return bits_used(it.actual) <= 10; });
  });
}

}  // namespace

Precision held_precision(DType actual, DType expected, const Background& background) {
  const auto bits = [](DType dtype) { return is_integer(dtype) ? 64 : traits(dtype).fraction_bits; };
  const DType coarser = bits(actual) <= bits(expected) ? actual : expected;
  for (DType dtype :
       {DType::float8_e5m2, DType::float8_e4m3fn, DType::bfloat16, DType::float16, DType::float32}) {
    if (bits(dtype) >= bits(coarser)) break;
    for (double Point::*side : {&Point::actual, &Point::expected}) {
      if (was_converted_from(dtype, background, side)) return precision_of(dtype);
    }
  }
  return precision_of(coarser);
}

double most_rounding(const Precision& held) {
  // Whoever computes in float64 has no halves in between.
  return held.fraction_bits > 23 ? precision_of(DType::float32).most : std::max(held.most, kMostOfHalves);
}

Precision precision_for(double level, const Precision& held, const Background& background) {
  if (level <= held.most || !held.is_wide()) return held;
  if (level <= precision_of(DType::float32).most) return precision_of(DType::float32);
  Precision half = precision_of(DType::float16);
  if (level > 0x1p-10) return precision_of(DType::bfloat16);
  if (!fits_float16(background)) half.name = "TF32";
  return half;
}

bool holds_whole_numbers(const Precision& held, const Background& background) {
  const auto is_whole = [](double value) { return value == std::floor(value); };
  return background.points >= 16 && background.typical_scale < std::ldexp(1.0, held.fraction_bits - 2) &&
         std::ranges::all_of(background.stretches, [&](const Stretch& stretch) {
           return std::ranges::all_of(
               stretch.points, [&](const Point& it) { return is_whole(it.actual) && is_whole(it.expected); });
         });
}

}  // namespace gpudiff
