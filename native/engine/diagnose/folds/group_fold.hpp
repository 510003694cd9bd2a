// The fold that gives each row of a view a factor or offset of its own, and counts the mismatches that fit.
#pragma once

#include "engine/compare/runs.hpp"
#include "engine/diagnose/folds/census.hpp"

namespace gpudiff {

// The factor or offset that takes expected closest to actual, by least squares.
struct LineFit {
  double re = 0;
  double im = 0;
  double weight = 0;
  int count = 0;

  GPUDIFF_SHARED void add(bool is_scale, const Number& a, const Number& e) {
    re += is_scale ? a.re * e.re + a.im * e.im : a.re - e.re;
    im += is_scale ? a.im * e.re - a.re * e.im : a.im - e.im;
    weight += is_scale ? e.re * e.re + e.im * e.im : 1;
    ++count;
  }
  GPUDIFF_SHARED Affine model(bool is_scale, double rtol, double atol) const {
    const Number constant = weight > 0 ? complex_number(re / weight, im / weight) : complex_number(0, 0);
    return {is_scale ? constant : complex_number(1, 0), is_scale ? complex_number(0, 0) : constant, rtol,
            atol};
  }
};

struct GroupFold {
  static constexpr const char* kName = "groups";
  static constexpr uint64_t kAnchors = 16;

  struct State {
    uint64_t agreeing = 0;
    // The real parts of the constants that some mismatch fits.
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
  };

  RunShape runs;
  Rule rule;
  bool is_scale;
  double rtol;
  double atol;

  template <class Reader>
  GPUDIFF_SHARED void add(State& state, const Reader& reader, const Run& run, std::byte* /*scratch*/) const {
    const Affine model = fit(reader, run);
    uint64_t agreeing = 0;
    reader.each_mismatch(run.first, run.count, rule, [&](const Number& a, const Number& e, int /*i*/) {
      agreeing += model.holds({a, e, 0}) ? 1 : 0;
    });
    const double constant = is_scale ? model.scale.re : model.offset.re;
    if (agreeing > 0) merge(state, {agreeing, constant, constant});
  }

  GPUDIFF_SHARED static void merge(State& into, const State& other) {
    into.agreeing += other.agreeing;
    into.lowest = smaller(into.lowest, other.lowest);
    into.highest = larger(into.highest, other.highest);
  }

 private:
  // Every run of a row fits the same few elements from all over it, and so gets the same constant.
  template <class Reader>
  GPUDIFF_SHARED Affine fit(const Reader& reader, const Run& run) const {
    const uint64_t anchors = smaller(kAnchors, run.row_width);
    const uint64_t gap = run.row_width / anchors;
    LineFit all;
    LineFit wrong;
    for (uint64_t i = 0; i < anchors; ++i) {
      const Position at = reader.walk().locate(run.row_first + i * gap + i * gap / kAnchors);
      const Number a = reader.actual(at.actual);
      const Number e = reader.expected(at.expected);
      if (!a.is_finite() || !e.is_finite()) continue;
      all.add(is_scale, a, e);
      if (judge(a, e, rule) == Verdict::mismatch) wrong.add(is_scale, a, e);
    }
    // Only a part of the row may be wrong. But one or two mismatches fit a constant of their own anyway.
    return (wrong.count >= 3 ? wrong : all).model(is_scale, rtol, atol);
  }
};

}  // namespace gpudiff
