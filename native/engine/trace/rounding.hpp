// Whether two results of one kernel differ by more than rounding can explain.
#pragma once

#include <functional>
#include <span>

#include "engine/rule/rule.hpp"
#include "engine/trace/signature.hpp"

namespace gpudiff::trace {

using Bytes = std::span<const std::byte>;

// The dtype that `bytes` most likely have. With `other`, by the words in which the two differ.
DType guess_dtype(Bytes bytes, Bytes other, const Signature& signature);

// Nearly the largest magnitude, leaving out a few outliers such as a mask's.
double magnitude_of(Bytes bytes, DType dtype);

// A kernel's inputs of one dtype.
struct InputScale {
  double magnitude = 0;
  uint64_t terms = 0;  // How many of them it can have added up.
};

struct RoundingQuestion {
  Bytes actual;
  Bytes expected;
  std::optional<DType> declared;
  const Signature& signature;
  // If the user set a rule, it alone decides.
  const Tolerances& asked;
  // A difference of large numbers keeps their error, and so does a long sum whose terms cancel.
  std::function<InputScale(DType)> input_scale;
  // Atomics add one term after another, and round the whole sum each time. That shows in a 16-bit float, and
  // where large partial sums cancel in the end.
  bool allows_coarse_atomics = false;
};

struct RoundingAnswer {
  bool is_rounding = false;
  DType dtype = DType::uint8;
  Tolerances tolerances;  // Those that decided.
  double error = 0;       // The largest, relative to the size of the values.
};

RoundingAnswer judge_rounding(const RoundingQuestion& question);

// Whether both hold the same elements in another order, as when threads append through an atomic counter.
bool has_same_elements(Bytes actual, Bytes expected, size_t element_size);

}  // namespace gpudiff::trace
