// Keeps the tally near the speed of memory when most elements differ. Nearly every mismatch is far from the
// tolerance and sets no record, so it only has to be counted. All others go the full way.
#pragma once

#include "engine/compare/fold_kernel.cuh"
#include "engine/compare/tally.hpp"

namespace gpudiff {

template <DType kActual, DType kExpected>
requires(size_of(kExpected) <= 4) struct Shortcut<TallyFold, FloatScreen<kActual, kExpected>> {
  using Screen = FloatScreen<kActual, kExpected>;
  static constexpr bool kExists = true;

  // The segments that this block flagged last. Without them, stores to a few hot lines set the pace.
  static constexpr int kRemembered = 8;
  __device__ __forceinline__ static uint32_t* flagged() {
    __shared__ uint32_t segments[kRemembered];
    return segments;
  }

  __device__ __forceinline__ static void prepare() {
    if (threadIdx.x < kRemembered) flagged()[threadIdx.x] = UINT32_MAX;
    __syncthreads();
  }

  // grid_distance() in units of 2^29, or a little more. The narrower dtype gives the grid.
  __device__ __forceinline__ static uint32_t distance_bound(float a, float e) {
    const auto position = [](float value) {
      float magnitude = fabsf(value);
      if constexpr (kActual != DType::float16) return bits_as<uint32_t>(magnitude);
      const bool subnormal = magnitude < 0x1p-14F;
      return bits_as<uint32_t>(subnormal ? magnitude + 0x1p-14F : magnitude) -
             ((subnormal ? 113U : 112U) << 23);
    };
    const uint32_t from = position(a);
    const uint32_t to = position(e);
    constexpr uint32_t kRounding = kActual == DType::float16 && kExpected != kActual ? 2 : 0;
    return kRounding + ((a < 0) != (e < 0) ? from + to : max(from, to) - min(from, to));
  }

  template <class Actual, class Expected>
  __device__ __forceinline__ static bool absorb(const TallyFold& fold, Tally& tally, const Actual& actual,
                                                const Expected& expected, uint64_t flat, std::byte* flags) {
    const uint64_t segment = (flat - fold.first) >> fold.segment_shift;
    if (fold.rule.by_steps || (flat + kGroup<Screen> - 1 - fold.first) >> fold.segment_shift != segment)
      return false;
    // At a lower index, an equal error is a record too.
    const bool may_tie = flat > tally.worst || tally.worst_severity == UINT64_MAX;
    const auto most_steps = static_cast<uint32_t>(tally.max_grid_distance >> 29);
    bool plain = true;
    int count = 0;
#pragma unroll
    for (int i = 0; i < kGroup<Screen>; ++i) {
      const float a = Screen::template widen<kActual>(actual[i]);
      const float e = Screen::template widen<kExpected>(expected[i]);
      const double scale = fabs(double{e});
      const double error = fabs(double{a} - double{e});
      const bool matches = error <= fold.rule.atol + fold.rule.rtol * scale;
      const bool sets_no_record = (may_tie ? error <= tally.max_absolute : error < tally.max_absolute) &
                                  ((error <= tally.max_relative * scale) | (e == 0)) &
                                  (distance_bound(a, e) <= most_steps);
      plain &= (fabsf(a) + fabsf(e) < HUGE_VALF) & (matches | sets_no_record);
      count += !matches;
    }
    if (plain && count > 0) {
      tally.mismatches += count;
      uint32_t* remembered = flagged() + (static_cast<uint32_t>(segment) * 0x9e3779b1U >> 29);
      const bool leads =
          __ffs(__match_any_sync(__activemask(), static_cast<uint32_t>(segment))) - 1 == threadIdx.x % 32;
      if (leads && atomicExch(remembered, segment) != segment) raise_flag(flags + segment);
    }
    return plain;
  }

  // With the warp's records in common, new ones soon become rare.
  __device__ __forceinline__ static void share(Tally& tally) {
#pragma unroll 1
    for (int lane = 16; lane > 0; lane /= 2) {
      const auto from_other = [lane](auto value) { return __shfl_xor_sync(~0U, value, lane); };
      TallyFold::merge(tally, {0, 0, from_other(tally.worst_severity), from_other(tally.worst),
                               from_other(tally.max_absolute), from_other(tally.max_relative),
                               from_other(tally.max_grid_distance)});
    }
  }
};

}  // namespace gpudiff
