// The fold that gives the verdict.
#pragma once

#include "engine/compare/fold.hpp"
#include "engine/compare/walk.hpp"
#include "engine/rule/rule.hpp"

namespace gpudiff {

struct Tally {
  uint64_t mismatches = 0;
  uint64_t both_nan = 0;
  uint64_t worst_severity = 0;
  uint64_t worst = kNoIndex;
  // Over the finite mismatches. The relative error leaves out those that expect 0, and its last bit
  // depends on the order of the elements.
  double max_absolute = 0;
  double max_relative = 0;
  uint64_t max_grid_distance = 0;
  // The largest size among a few expected values from all over, matching or not.
  double probed_size = 0;

  // Cut to float32's digits, which hides that bit.
  double relative_error() const {
    int exponent = 0;
    const auto fraction = static_cast<float>(std::frexp(max_relative, &exponent));
    return std::ldexp(double{fraction}, exponent);
  }

  GPUDIFF_SHARED void consider_worst(uint64_t severity, uint64_t flat) {
    if (severity > worst_severity || (severity == worst_severity && flat < worst)) {
      worst_severity = severity;
      worst = flat;
    }
  }
};

// Also raises a flag for each segment of flat indices that holds a mismatch, so that the mismatches can be
// listed in order without another pass and without scratch that grows with the data.
struct TallyFold {
  static constexpr const char* kName = "tally";
  static constexpr bool kScreened = true;
  static constexpr int kProbes = 64;
  using State = Tally;

  Rule rule;
  uint64_t first = 0;
  int segment_shift = 0;

  GPUDIFF_SHARED void add(Tally& tally, const Item& item, std::byte* flags) const {
    const Verdict verdict = judge(item.actual, item.expected, rule);
    if (verdict == Verdict::both_nan) ++tally.both_nan;
    if (verdict != Verdict::mismatch) return;
    ++tally.mismatches;
    raise_flag(flags + ((item.flat - first) >> segment_shift));
    tally.consider_worst(severity(item.actual, item.expected), item.flat);
    if (!item.actual.is_finite() || !item.expected.is_finite()) return;
    const double error = distance(item.actual, item.expected);
    const double scale = modulus(item.expected.re, item.expected.im);
    tally.max_absolute = larger(tally.max_absolute, error);
    if (scale > 0 && error > tally.max_relative * scale) {
      tally.max_relative = larger(tally.max_relative, error / scale);
    }
    tally.max_grid_distance =
        larger(tally.max_grid_distance, grid_distance(item.actual, item.expected, rule.grid));
  }

  GPUDIFF_SHARED void probe(Tally& tally, const Walk& walk, int which) const {
    // Steps of a large prime fall in with no period, and visit every element of a small array.
    const Number expected = walk.expected_at(walk.locate(which * uint64_t{2'654'435'761} % walk.count));
    if (!expected.is_finite()) return;
    tally.probed_size = larger(tally.probed_size, modulus(expected.re, expected.im));
  }

  GPUDIFF_SHARED static void merge(Tally& into, const Tally& other) {
    into.probed_size = larger(into.probed_size, other.probed_size);
    into.mismatches += other.mismatches;
    into.both_nan += other.both_nan;
    into.consider_worst(other.worst_severity, other.worst);
    into.max_absolute = larger(into.max_absolute, other.max_absolute);
    into.max_relative = larger(into.max_relative, other.max_relative);
    into.max_grid_distance = larger(into.max_grid_distance, other.max_grid_distance);
  }
};

}  // namespace gpudiff
