// The one definition of "this element matches", for the CPU and the GPU.
// Both are compiled without fused multiply-add, so every step rounds as it does in NumPy.
#pragma once

#include <cstdint>
#include <optional>

#include "core/array/number.hpp"

namespace gpudiff {

// The values of a floating dtype, as a scale for distances.
struct Grid {
  double smallest_normal = 0x1p-1022;
  int shift = 0;  // One step is 2^shift units of grid_distance().
};

struct Rule {
  double rtol = 0;
  double atol = 0;
  bool by_steps = false;  // `steps` of `grid` replace the tolerances.
  uint64_t steps = 0;
  bool is_strict = false;  // Exactly that many steps are already too many.
  bool nan_differs = false;
  Grid grid;  // Of the coarser dtype.
  // Slightly under the tolerances, so that float32 rounding cannot clear a mismatch.
  float sure_rtol = 0;
  float sure_atol = 0;
};

// What the user asked for.
struct Tolerances {
  std::optional<double> rtol;
  std::optional<double> atol;
  std::optional<uint64_t> ulp;
  bool exact = false;
  bool nan_differs = false;
};

Rule make_rule(const Tolerances& asked, DType actual, DType expected);
// Whether an element that is `error` above `expected` matches.
bool forgives(const Rule& rule, double error, double expected);

GPUDIFF_SHARED uint64_t grid_position(double value, const Grid& grid) {
  // Adding the smallest normal puts subnormal values into a binade with their own spacing.
  const double magnitude = fabs(value);
  const bool subnormal = magnitude < grid.smallest_normal;
  return bits_as<uint64_t>(subnormal ? magnitude + grid.smallest_normal : magnitude) -
         bits_as<uint64_t>(grid.smallest_normal) + (subnormal ? 0 : uint64_t{1} << 52);
}

GPUDIFF_SHARED uint64_t grid_distance(double a, double b, const Grid& grid) {
  const uint64_t from = grid_position(a, grid);
  const uint64_t to = grid_position(b, grid);
  return (a < 0) != (b < 0) ? from + to : larger(from, to) - smaller(from, to);
}

GPUDIFF_SHARED uint64_t grid_distance(const Number& a, const Number& b, const Grid& grid) {
  const uint64_t along_re = grid_distance(a.re, b.re, grid);
  if (a.kind != Kind::complex && b.kind != Kind::complex) return along_re;
  return larger(along_re, grid_distance(a.im, b.im, grid));
}

GPUDIFF_SHARED Wide whole_distance(Wide a, Wide b) { return a < b ? b - a : a - b; }

// |a - b|, for finite numbers.
GPUDIFF_SHARED double distance(const Number& a, const Number& b) {
  if (a.kind == Kind::integer || b.kind == Kind::integer) {
    // Past 2^53 a double cannot hold the integer, but there the other side is whole too.
    const auto in_gap = [](const Number& n) { return fabs(n.re) >= 0x1p53 && fabs(n.re) <= 0x1p65; };
    const auto whole = [](const Number& n) { return n.kind == Kind::integer ? n.whole : Wide(n.re); };
    if (a.kind == b.kind || (in_gap(a) && in_gap(b))) {
      return modulus(static_cast<double>(whole_distance(whole(a), whole(b))), a.im - b.im);
    }
  }
  return modulus(a.re - b.re, a.im - b.im);
}

// The largest error that the tolerances allow for a finite number.
GPUDIFF_SHARED double allowance(const Number& expected, const Rule& rule) {
  const double size = modulus(expected.re, expected.im);
  // The modulus of two huge parts overflows. That would allow any error, or none at all where rtol is 0.
  if (expected.kind == Kind::complex && size == HUGE_VAL) {
    return rule.atol + rule.rtol * modulus(expected.re / 2, expected.im / 2) * 2;
  }
  return rule.atol + rule.rtol * size;
}

enum class Verdict : uint8_t { match, both_nan, mismatch };

GPUDIFF_SHARED Verdict judge(const Number& actual, const Number& expected, const Rule& rule) {
  bool matches;
  if (actual.kind == Kind::integer && expected.kind == Kind::integer) {
    const double allowed = rule.atol + rule.rtol * fabs(expected.re);
    const Wide error = whole_distance(actual.whole, expected.whole);
    if (rule.by_steps || allowed < 1) {
      matches = error <= rule.steps;
    } else {
      matches = allowed >= 0x1p66 || error <= Wide(allowed);
    }
  } else if (!actual.is_finite() || !expected.is_finite()) {
    if (actual.is_nan() && expected.is_nan() && !rule.nan_differs) return Verdict::both_nan;
    matches = actual.re == expected.re && actual.im == expected.im;
  } else if (rule.by_steps) {
    const Wide limit = (Wide(rule.steps) << rule.grid.shift) - (rule.is_strict ? 1 : 0);
    matches = grid_distance(actual, expected, rule.grid) <= limit;
  } else {
    matches = distance(actual, expected) <= allowance(expected, rule);
  }
  return matches ? Verdict::match : Verdict::mismatch;
}

// Orders mismatches by absolute error, with the non-finite ones on top.
GPUDIFF_SHARED uint64_t severity(const Number& actual, const Number& expected) {
  if (actual.kind == Kind::integer && expected.kind == Kind::integer) {
    return static_cast<uint64_t>(smaller<Wide>(whole_distance(actual.whole, expected.whole), UINT64_MAX));
  }
  if (!actual.is_finite() || !expected.is_finite()) return UINT64_MAX;
  return bits_as<uint64_t>(distance(actual, expected));
}

}  // namespace gpudiff
