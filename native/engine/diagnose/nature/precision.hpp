// The floating-point formats, and how much noise each can explain.
#pragma once

#include <string>

#include "engine/diagnose/background.hpp"

namespace gpudiff {

struct Precision {
  std::string name;
  int fraction_bits;
  double smallest_normal;
  double most;  // The relative error that long computations at this precision reach.

  // The largest relative error of one rounding.
  double roundoff() const { return std::ldexp(1.0, -fraction_bits - 1); }
  // float32 and float64 have digits to spare, so that their noise is far below any bug's errors.
  bool is_wide() const { return fraction_bits >= 23; }
  std::string words() const { return name == "TF32" ? "TF32 or float16" : name; }
};

// That of the coarser dtype, or of a narrower one that a side's values were evidently converted from.
Precision held_precision(DType actual, DType expected, const Background& background);
// The largest relative error that passes for rounding in such data, at its own or a lower precision.
double most_rounding(const Precision& held);
// The highest precision that explains a relative error of `level`, which is at most most_rounding().
Precision precision_for(double level, const Precision& held, const Background& background);
// Whether all values are whole numbers that the precision holds exactly, as counts and indices are.
bool holds_whole_numbers(const Precision& held, const Background& background);

}  // namespace gpudiff
