// The fold behind `gpu-print`. It looks at the actual side only.
#pragma once

#include "engine/compare/fold.hpp"

namespace gpudiff {

// Complex values count by modulus. Extremes, mean and deviation leave out NaN and Inf.
struct Statistics {
  Occurrences zeros;
  Occurrences nans;
  Occurrences infinities;
  uint64_t finite = 0;
  double mean = 0;
  double squares = 0;  // Of the distances from the mean.

  struct Extreme {
    double value = HUGE_VAL;
    int32_t rest = 0;  // What a large integer loses as a double.
    uint64_t flat = kNoIndex;

    GPUDIFF_SHARED void lower_to(const Extreme& other) {
      if (other.value != value ? other.value < value
          : other.rest != rest ? other.rest < rest
                               : other.flat < flat)
        *this = other;
    }
  };
  Extreme lowest;
  Extreme negated_highest;
};

struct StatisticsFold {
  static constexpr const char* kName = "statistics";
  static constexpr bool kScreened = false;
  using State = Statistics;

  GPUDIFF_SHARED void add(Statistics& state, const Item& item, std::byte* /*scratch*/) const {
    const Number& number = item.actual;
    if (number.is_nan()) return state.nans.add(item.flat);
    if (!number.is_finite()) return state.infinities.add(item.flat);
    const double value = number.kind == Kind::complex ? modulus(number.re, number.im) : number.re;
    if (value == 0) state.zeros.add(item.flat);
    const int32_t rest = number.kind == Kind::integer ? static_cast<int32_t>(number.whole - Wide(value)) : 0;
    state.lowest.lower_to({value, rest, item.flat});
    state.negated_highest.lower_to({-value, -rest, item.flat});
    const double offset = value - state.mean;
    state.mean += offset / static_cast<double>(++state.finite);
    state.squares += offset * (value - state.mean);
  }

  GPUDIFF_SHARED static void merge(Statistics& into, const Statistics& other) {
    into.zeros.merge(other.zeros);
    into.nans.merge(other.nans);
    into.infinities.merge(other.infinities);
    into.lowest.lower_to(other.lowest);
    into.negated_highest.lower_to(other.negated_highest);
    if (other.finite == 0) return;
    const double offset = other.mean - into.mean;
    const double share = static_cast<double>(other.finite) / static_cast<double>(into.finite + other.finite);
    into.squares += other.squares + offset * (offset * share * static_cast<double>(into.finite));
    into.mean += offset * share;
    into.finite += other.finite;
  }
};

}  // namespace gpudiff
