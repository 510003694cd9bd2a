// The fold behind --truth: how far one side is from it.
#pragma once

#include "engine/compare/fold.hpp"
#include "engine/rule/rule.hpp"

namespace gpudiff {

struct Accuracy {
  uint64_t finite = 0;
  uint64_t nonfinite = 0;  // Elements that differ by NaN or Inf.
  double largest = 0;
  double sum = 0;  // Of the absolute errors. Squares would overflow sooner.

  GPUDIFF_SHARED double mean() const { return finite == 0 ? 0 : sum / static_cast<double>(finite); }
};

struct AccuracyFold {
  static constexpr const char* kName = "accuracy";
  static constexpr bool kScreened = false;
  using State = Accuracy;

  GPUDIFF_SHARED void add(Accuracy& state, const Item& item, std::byte* /*scratch*/) const {
    if (item.actual.is_finite() && item.expected.is_finite()) {
      const double error = distance(item.actual, item.expected);
      merge(state, {1, 0, error, error});
    } else if (judge(item.actual, item.expected, Rule{}) == Verdict::mismatch) {
      ++state.nonfinite;
    }
  }

  GPUDIFF_SHARED static void merge(Accuracy& into, const Accuracy& other) {
    into.finite += other.finite;
    into.nonfinite += other.nonfinite;
    into.largest = larger(into.largest, other.largest);
    into.sum += other.sum;
  }
};

}  // namespace gpudiff
