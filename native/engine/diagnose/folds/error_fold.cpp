// The sums of ErrorFold::add(), four elements at a time. tests/native/cpu_folds.cpp checks that they agree.
#include "engine/diagnose/folds/error_fold.hpp"

namespace gpudiff {
namespace {

using RunSums = ErrorFold::RunSums;
// The compiler's own vectors: operators work on each lane, and a comparison gives -1 where it holds.
using Lanes = double __attribute__((vector_size(RealRun::kLanes * sizeof(double))));
using Mask = decltype(Lanes{} < Lanes{});

GPUDIFF_SHARED Lanes lanes_at(const double* first) {
  return load_as<Lanes>(reinterpret_cast<const std::byte*>(first));
}
GPUDIFF_SHARED Lanes magnitude(Lanes values) { return bits_as<Lanes>(bits_as<Mask>(values) & INT64_MAX); }
GPUDIFF_SHARED Lanes only(Mask mask, Lanes values) { return bits_as<Lanes>(bits_as<Mask>(values) & mask); }
GPUDIFF_SHARED double total(Lanes values) { return (values[0] + values[2]) + (values[1] + values[3]); }
GPUDIFF_SHARED int count_of(Mask sum) { return static_cast<int>(-(sum[0] + sum[1] + sum[2] + sum[3])); }
GPUDIFF_SHARED double largest(Lanes values) {
  return larger(larger(values[0], values[2]), larger(values[1], values[3]));
}

// A pair that is not finite counts as two zeros, which add nothing.
struct Terms {
  Lanes difference;
  Lanes value;
  Lanes error;
  Lanes size;
  Mask fails;

  GPUDIFF_SHARED Terms(const ErrorFold& fold, const RealRun& run, int first) {
    const Lanes expected = lanes_at(run.expected + first);
    const Lanes raw = lanes_at(run.actual + first) - expected;
    const Mask is_finite = magnitude(raw) < HUGE_VAL;
    difference = only(is_finite, raw);
    value = only(is_finite, expected);
    error = magnitude(difference);
    size = magnitude(value);
    fails = error > fold.atol + fold.rtol * size;
  }

  GPUDIFF_SHARED Lanes excess(double relative) const { return only(fails, error - relative * size); }
};

// Whether any element fails the tolerances.
GPUDIFF_SHARED bool sum_moments(const ErrorFold& fold, const RealRun& run, Moments& moments) {
  Lanes expected{};
  Lanes error{};
  Lanes product{};
  Mask failing{};
  for (int i = 0; i < run.count; i += RealRun::kLanes) {
    const Terms terms(fold, run, i);
    const Lanes difference = terms.difference * fold.unit;
    const Lanes value = terms.value * fold.unit;
    expected += value * value;
    error += difference * difference;
    product += difference * value;
    failing += terms.fails;
  }
  moments = {total(expected), total(error), total(product)};
  return count_of(failing) > 0;
}

GPUDIFF_SHARED void sum_failures(const ErrorFold& fold, const RealRun& run, ErrorFold::State& state,
                                 RunSums& sums) {
  Lanes squares{};
  Mask counted{};
  Mask zeroed{};
  Lanes atol{};
  Lanes rtol{};
  Lanes excess[ErrorFold::kLimits] = {};
  for (int i = 0; i < run.count; i += RealRun::kLanes) {
    const Terms terms(fold, run, i);
    const Mask gives_scale = (terms.error > 0) | ((terms.size > 0) & (terms.size <= fold.mask_size));
    const Lanes value = only(gives_scale, terms.value * fold.unit);
    squares += value * value;
    counted += gives_scale;
    zeroed += terms.fails & (lanes_at(run.actual + i) == 0);
    atol = larger(atol, terms.excess(fold.rtol));
    rtol = larger(rtol, only(terms.fails, (terms.error - fold.atol) / terms.size));
    for (int k = 0; k < ErrorFold::kLimits; ++k)
      excess[k] = larger(excess[k], terms.excess(fold.limits[k].relative));
  }
  state.needed_atol = larger(state.needed_atol, largest(atol));
  state.needed_rtol = larger(state.needed_rtol, largest(rtol));
  sums.squares = total(squares);
  sums.counted = count_of(counted);
  sums.zeroed = count_of(zeroed);
  for (int k = 0; k < ErrorFold::kLimits; ++k) sums.excess[k] = largest(excess[k]);
}

GPUDIFF_SHARED int place_of_excess(const ErrorFold& fold, const RealRun& run, double excess) {
  for (int i = 0; i < run.count; i += RealRun::kLanes) {
    const Mask is_it = Terms(fold, run, i).excess(fold.limits[ErrorFold::kNoise].relative) == excess;
    if (count_of(is_it) == 0) continue;
    for (int lane = 0; lane < RealRun::kLanes; ++lane) {
      if (is_it[lane] != 0) return i + lane;
    }
  }
  return 0;
}

// The loader picks the widest clone that the processor has.
__attribute__((target_clones("avx2", "default"))) RunSums sum_in_lanes(const ErrorFold& fold,
                                                                       const RealRun& run,
                                                                       ErrorFold::State& state) {
  RunSums sums;
  if (sum_moments(fold, run, sums.moments)) sum_failures(fold, run, state, sums);
  const double excess = sums.excess[ErrorFold::kNoise];
  if (excess > 0) sums.worst = place_of_excess(fold, run, excess);
  return sums;
}

}  // namespace

RunSums ErrorFold::sum_reals(State& state, const RealRun& values) const {
  return sum_in_lanes(*this, values, state);
}

}  // namespace gpudiff
