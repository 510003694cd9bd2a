// The fold that measures all errors, and holds each against the noise that its surroundings allow.
#pragma once

#include "engine/compare/real_run.hpp"

namespace gpudiff {

// The error that an element may have: relative * |expected| + local * the scale of the values around it. A
// sum that cancels keeps the errors of its terms, and its neighbours show how large those were.
struct Allowance {
  double relative = 0;
  double local = 0;
};

// Over the elements that are finite on both sides. Values are multiplied by ErrorFold::unit first.
struct Moments {
  double expected = 0;  // The sum of squares.
  double error = 0;     // Likewise.
  double product = 0;   // The sum of (actual - expected) * expected.

  GPUDIFF_SHARED void merge(const Moments& other) {
    expected += other.expected;
    error += other.error;
    product += other.product;
  }
};

struct ErrorFold {
  static constexpr const char* kName = "errors";
  // Each allows more than the one before.
  enum Limit { kNoise, kDoubt, kGross, kLimits };

  struct State {
    Moments moments;
    // The least that passes every finite element, with the other tolerance left as it is.
    double needed_atol = 0;
    double needed_rtol = 0;
    // With the relative part of the noise as rtol, the atol that passes every run that has only noise.
    double noise_atol = 0;
    bool exceeds[kLimits] = {};
  };

  struct RunSums {
    Moments moments;
    double squares = 0;  // Of the values that give the scale.
    int counted = 0;
    int zeroed = 0;
    double excess[kLimits] = {};
    int worst = 0;
  };

  RunShape runs;
  double unit = 1;  // A power of two that keeps the squares in range.
  // Errors within these tolerances are only summed.
  double rtol = 0;
  double atol = HUGE_VAL;
  Allowance limits[kLimits] = {};
  double least_scale = 0;
  double mask_size = HUGE_VAL;  // Larger values that are equal on both sides are masks, and give no scale.

  template <class Reader>
  GPUDIFF_SHARED void add(State& state, const Reader& reader, const Run& run, std::byte* /*scratch*/) const {
    const auto [moments, squares, counted, zeroed, excess, worst] = sum_run(state, reader, run);
    state.moments.merge(moments);
    if (excess[kNoise] == 0) return;

    double scale = larger(sqrt(squares / counted) / unit, least_scale);
    const double allowed = limits[kNoise].local * scale;
    const double others = moments.error - (excess[kNoise] * unit) * (excess[kNoise] * unit);
    // A column of large values explains one error of a run, but not all of them.
    if (excess[kNoise] > allowed &&
        (others < moments.error / 2 || others < counted * square_of(allowed) / 4)) {
      const double wider = column_scale(reader, run, worst);
      if (wider > 2 * scale) scale = wider;
    }
    // However small the values are, rounding does not turn a whole run into zeros.
    const bool is_unwritten = zeroed == counted && zeroed >= 8;
    for (int k = 0; k < kLimits; ++k) state.exceeds[k] |= is_unwritten || excess[k] > limits[k].local * scale;
    if (!is_unwritten && excess[kNoise] <= limits[kNoise].local * scale) {
      state.noise_atol = larger(state.noise_atol, excess[kNoise]);
    }
  }

  GPUDIFF_SHARED static void merge(State& into, const State& other) {
    into.moments.merge(other.moments);
    into.needed_atol = larger(into.needed_atol, other.needed_atol);
    into.needed_rtol = larger(into.needed_rtol, other.needed_rtol);
    into.noise_atol = larger(into.noise_atol, other.noise_atol);
    for (int k = 0; k < kLimits; ++k) into.exceeds[k] |= other.exceeds[k];
  }

 private:
  template <class Reader>
  GPUDIFF_SHARED RunSums sum_run(State& state, const Reader& reader, const Run& run) const {
#ifndef __CUDA_ARCH__
    if (RealRun values; values.read(reader, run)) return sum_reals(state, values);
#endif
    RunSums sums;
    reader.each(run.first, run.count, [&](const Number& a, const Number& e, int i) {
      const bool is_complex = a.kind == Kind::complex || e.kind == Kind::complex;
      const double size = is_complex ? modulus(e.re, e.im) : fabs(e.re);
      const double error = is_complex ? modulus(a.re - e.re, a.im - e.im) : fabs(a.re - e.re);
      if (!(error < HUGE_VAL)) return;
      const double difference = (a.re - e.re) * unit;
      const double value = e.re * unit;
      const double square = is_complex ? square_of(size) : value * value;
      sums.moments.error += is_complex ? square_of(error) : difference * difference;
      sums.moments.expected += square;
      sums.moments.product += difference * value;
      if (is_complex) sums.moments.product += (a.im - e.im) * unit * (e.im * unit);
      if (atol == HUGE_VAL) return;
      if (error > 0 || (size > 0 && size <= mask_size)) {
        sums.squares += square;
        ++sums.counted;
      }
      if (error <= atol + rtol * size) return;
      sums.zeroed += a.re == 0 && a.im == 0 ? 1 : 0;
      state.needed_atol = larger(state.needed_atol, error - rtol * size);
      if (error - atol > state.needed_rtol * size) state.needed_rtol = (error - atol) / size;
      if (error - limits[kNoise].relative * size > sums.excess[kNoise]) sums.worst = i;
      for (int k = 0; k < kLimits; ++k)
        sums.excess[k] = larger(sums.excess[k], error - limits[k].relative * size);
    });
    return sums;
  }

  // What sum_run() gives for real numbers, with the CPU's vector instructions.
  RunSums sum_reals(State& state, const RealRun& values) const;

  GPUDIFF_SHARED double square_of(double value) const { return (value * unit) * (value * unit); }

  // The size of the values in one column of the nearby rows, times how much larger this row is than those.
  template <class Reader>
  GPUDIFF_SHARED double column_scale(const Reader& reader, const Run& run, int place) const {
    constexpr int kSide = 8;
    const uint64_t own_row = run.row_first / run.row_width;
    const uint64_t first_row = own_row - smaller<uint64_t>(own_row, kSide / 2);
    const uint64_t end_row = smaller(first_row + kSide + 1, reader.walk().count / run.row_width);
    const int width = smaller(kSide, run.count);
    const int start = smaller(place / kSide * kSide, run.count - width);
    double own[kSide] = {};
    double others[kSide] = {};
    for (uint64_t row = first_row; row < end_row; ++row) {
      const uint64_t first = row * run.row_width + (run.first - run.row_first) + start;
      reader.each(first, width, [&](const Number& /*actual*/, const Number& e, int i) {
        const double size = modulus(e.re, e.im);
        const double square = size <= mask_size && size < HUGE_VAL ? square_of(size) : 0;
        (row == own_row ? own : others)[i] += square;
      });
    }
    // Column by column, so that another large one does not decide.
    double ratios = 0;
    int counted = 0;
    for (int i = 0; i < width; ++i) {
      if (start + i == place || others[i] == 0) continue;
      ratios += own[i] / others[i];
      ++counted;
    }
    return counted > 0 ? sqrt(others[place - start] * ratios / counted) / unit : 0;
  }
};

}  // namespace gpudiff
