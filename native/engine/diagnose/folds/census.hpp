// The fold that puts one question to every mismatch. The questions share it, since a screened fold costs a
// dozen kernels.
#pragma once

#include "engine/compare/fold.hpp"
#include "engine/rule/rule.hpp"

namespace gpudiff {

// The elements whose index along one axis leaves certain remainders.
struct Cycle {
  static constexpr int kMostRuns = 4;
  struct Run {
    uint64_t first;
    uint64_t last;
  };

  uint64_t stride = 1;  // Of the axis, in flat indices.
  uint64_t extent = 1;
  uint64_t period = 1;
  int run_count = 0;
  Run runs[kMostRuns] = {};

  GPUDIFF_SHARED bool holds(uint64_t flat) const {
    const uint64_t place = flat / stride % extent % period;
    bool found = false;
    for (int i = 0; i < run_count; ++i) found |= runs[i].first <= place && place <= runs[i].last;
    return found;
  }
};

// actual = scale * expected + offset, within atol + rtol * |actual|.
struct Affine {
  Number scale = real_number(1);
  Number offset;
  double rtol = 0;
  double atol = 0;
  bool conjugates = false;  // The complex conjugate of expected takes its place.

  GPUDIFF_SHARED double residual(const Item& item) const {
    const Number& a = item.actual;
    Number e = item.expected;
    if (conjugates) e.im = -e.im;
    if (offset.kind == Kind::integer) return a.whole - e.whole == offset.whole ? 0 : HUGE_VAL;
    return modulus(a.re - (scale.re * e.re - scale.im * e.im + offset.re),
                   a.im - (scale.re * e.im + scale.im * e.re + offset.im));
  }
  GPUDIFF_SHARED bool holds(const Item& item) const {
    return item.actual.is_finite() &&
           residual(item) <= atol + rtol * (fabs(item.actual.re) + fabs(item.actual.im));
  }
};

GPUDIFF_SHARED bool same_value(const Number& a, const Number& b) {
  return a.re == b.re && a.im == b.im && a.whole == b.whole;
}

struct CensusFold {
  static constexpr const char* kName = "census";
  static constexpr bool kScreened = true;
  static constexpr int kMostCycles = 3;
  enum class Question : uint8_t { constant, affine, cycles, nonfinite, checksum };

  struct State {
    uint64_t agreeing = 0;
    uint64_t checksum = 0;  // 0 where both sides hold the same values, in any order.
    Occurrences nans[2];    // Actual, expected.
    Occurrences infinities[2];
  };

  Rule rule;
  Question question;
  Number constant{};
  Affine affine{};
  int cycle_count = 0;
  Cycle cycles[kMostCycles] = {};
  bool on_any_cycle = false;  // Else on all.
  bool as_float32 = false;    // The checksum ignores further digits.

  GPUDIFF_SHARED void add(State& state, const Item& item, std::byte* /*scratch*/) const {
    answer(question, state, item);
  }

  GPUDIFF_SHARED void answer(Question asked, State& state, const Item& item) const {
    if (judge(item.actual, item.expected, rule) != Verdict::mismatch) return;
    bool agrees = true;
    switch (asked) {
      case Question::constant:
        agrees = same_value(item.actual, constant);
        break;
      case Question::affine:
        agrees = affine.holds(item);
        break;
      case Question::cycles:
        agrees = !on_any_cycle;
        for (int i = 0; i < cycle_count && agrees != on_any_cycle; ++i) agrees = cycles[i].holds(item.flat);
        break;
      case Question::nonfinite:
        note(item.actual, item.flat, state.nans[0], state.infinities[0]);
        note(item.expected, item.flat, state.nans[1], state.infinities[1]);
        agrees = !item.actual.is_finite() || !item.expected.is_finite();
        break;
      case Question::checksum:
        state.checksum += hash(item.actual) - hash(item.expected);
        break;
    }
    state.agreeing += agrees ? 1 : 0;
  }

  GPUDIFF_SHARED static void merge(State& into, const State& other) {
    into.agreeing += other.agreeing;
    into.checksum += other.checksum;
    for (int side = 0; side < 2; ++side) {
      into.nans[side].merge(other.nans[side]);
      into.infinities[side].merge(other.infinities[side]);
    }
  }

  GPUDIFF_SHARED static void note(const Number& number, uint64_t flat, Occurrences& nans,
                                  Occurrences& infinities) {
    if (number.is_nan()) {
      nans.add(flat);
    } else if (!number.is_finite()) {
      infinities.add(flat);
    }
  }

  GPUDIFF_SHARED static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
    return bits ^ bits >> 32;
  }

  // Adding 0 turns -0 into +0.
  GPUDIFF_SHARED uint64_t bits_of(double part) const {
    return bits_as<uint64_t>((as_float32 ? static_cast<float>(part) : part) + 0.0);
  }

  GPUDIFF_SHARED uint64_t hash(const Number& number) const {
    if (number.is_nan()) return mix(1);
    const bool is_huge = number.kind == Kind::integer && !as_float32 && fabs(number.re) >= 0x1p53;
    const uint64_t hashed = mix(bits_of(number.re));
    const uint64_t rest = is_huge ? static_cast<uint64_t>(number.whole) : bits_of(number.im);
    return rest == 0 ? hashed : mix(hashed + rest);
  }
};

}  // namespace gpudiff
