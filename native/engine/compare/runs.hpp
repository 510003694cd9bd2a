// A run fold sees neighbours together: each thread gets a run of consecutive elements of one row. The same
// code runs on the CPU and the GPU:
//
//   struct Example {
//     static constexpr const char* kName = "example";  // Its row in kernels.cu.
//     RunShape runs;
//     struct State { ... };                            // Plain data; value-initialised means empty.
//     template <class Reader>
//     GPUDIFF_SHARED void add(State&, const Reader&, const Run&, std::byte* scratch) const;
//     GPUDIFF_SHARED static void merge(State& into, const State& other);
//   };
//
// Runs depend on the shape alone, not on the layout in memory. All threads share `scratch`, which starts as
// zeros.
#pragma once

#include "engine/compare/fold.hpp"
#include "engine/compare/walk.hpp"
#include "engine/rule/screen.hpp"

#ifdef __CUDACC__
#include "engine/compare/group.cuh"
#endif

// The rows of GPUDIFF_SCREENS that run folds are compiled for. Other dtypes take the last, which is slower.
#define GPUDIFF_RUN_SCREENS(X)                              \
  X(bits8, BitScreen<uint8_t>)                              \
  X(bits32, BitScreen<uint32_t>)                            \
  X(f16, FloatScreen<DType::float16, DType::float16>)       \
  X(bf16, FloatScreen<DType::bfloat16, DType::bfloat16>)    \
  X(f32, FloatScreen<DType::float32, DType::float32>)       \
  X(f64, FloatScreen<DType::float64, DType::float64>)       \
  X(bf16_f32, FloatScreen<DType::bfloat16, DType::float32>) \
  X(any, NoScreen)

namespace gpudiff {

// Flat indices count from the tile's first element.
struct Run {
  uint64_t first;
  int count;
  uint64_t row_first;
  uint64_t row_width;
};

// Rows of `width` flat indices, cut into runs of `length`. The last run of a row also takes what is left.
struct RunShape {
  uint64_t width = 1;
  uint64_t length = 32;

  // A tile holds whole rows, or a part of one.
  GPUDIFF_SHARED RunShape within(uint64_t elements) const { return {smaller(width, elements), length}; }
  GPUDIFF_SHARED uint64_t per_row() const { return larger<uint64_t>(width / length, 1); }
  GPUDIFF_SHARED uint64_t count(uint64_t elements) const { return elements / width * per_row(); }
  GPUDIFF_SHARED Run run(uint64_t index) const {
    const uint64_t row = index / per_row();
    const uint64_t column = (index - row * per_row()) * length;
    const uint64_t count = column + 2 * length > width ? width - column : length;
    return {row * width + column, static_cast<int>(count), row * width, width};
  }
};

template <class Screen>
class RunReader {
 public:
  GPUDIFF_SHARED explicit RunReader(const Walk& walk) : walk_(walk), inner_(walk.axes[0]) {
    for (int axis = 1; axis < walk.rank; ++axis) {
      if (walk.axes[axis].step.flat == 1) inner_ = walk.axes[axis];
    }
  }

  GPUDIFF_SHARED const Walk& walk() const { return walk_; }
  // From one flat index to the next, inside a row of the last axis.
  GPUDIFF_SHARED const Position& step() const { return inner_.step; }
  GPUDIFF_SHARED Number actual(int64_t offset) const {
    return Screen::actual(walk_.actual_dtype, walk_.actual + offset);
  }
  GPUDIFF_SHARED Number expected(int64_t offset) const {
    return Screen::expected(walk_.expected_dtype, walk_.expected + offset);
  }

  // Calls visit(actual, expected, i) for the `count` elements from `first`, in order.
  template <class Visit>
  GPUDIFF_SHARED void each(uint64_t first, int count, Visit visit) const {
    read<false>(first, count, Rule{}, visit);
  }

  // The same, for the mismatches among them.
  template <class Visit>
  GPUDIFF_SHARED void each_mismatch(uint64_t first, int count, const Rule& rule, Visit visit) const {
    read<true>(first, count, rule, visit);
  }

 private:
  using Actual = typename Screen::Actual;
  using Expected = typename Screen::Expected;

  template <bool kScreened, class Visit>
  GPUDIFF_SHARED void meet(const std::byte* a, const std::byte* e, int i, const Rule& rule,
                           Visit& visit) const {
    if constexpr (kScreened && Screen::kClears) {
      if (Screen::clears(load_as<Actual, true>(a), load_as<Expected, true>(e), rule)) return;
    }
    const Number actual = Screen::actual(walk_.actual_dtype, a);
    const Number expected = Screen::expected(walk_.expected_dtype, e);
    if (!kScreened || judge(actual, expected, rule) == Verdict::mismatch) visit(actual, expected, i);
  }

  template <bool kScreened, class Visit>
  GPUDIFF_SHARED void read(uint64_t first, int count, const Rule& rule, Visit& visit) const {
    const auto extent = static_cast<uint64_t>(inner_.extent);
    for (int i = 0; i < count;) {
      const Position at = walk_.locate(first + i);
      const int end = i + static_cast<int>(smaller<uint64_t>(count - i, extent - (first + i) % extent));
      const std::byte* a = walk_.actual + at.actual;
      const std::byte* e = walk_.expected + at.expected;
#ifdef __CUDA_ARCH__
      // Neighbouring threads read far apart, so narrow loads would set the pace.
      constexpr int kCount = kGroup<Screen>;
      if (Screen::kClears && step().actual == sizeof(Actual) && step().expected == sizeof(Expected) &&
          (reinterpret_cast<uintptr_t>(a) | reinterpret_cast<uintptr_t>(e)) % 16 == 0) {
#pragma unroll 1
        for (; i + kCount <= end; i += kCount, a += kCount * sizeof(Actual), e += kCount * sizeof(Expected)) {
          Group<Actual, kCount> actuals;
          Group<Expected, kCount> expecteds;
          actuals.load_aligned(a);
          expecteds.load_aligned(e);
#pragma unroll
          for (int k = 0; k < kCount; ++k) {
            const Actual one = actuals[k];
            const Expected other = expecteds[k];
            meet<kScreened>(reinterpret_cast<const std::byte*>(&one),
                            reinterpret_cast<const std::byte*>(&other), i + k, rule, visit);
          }
        }
      }
#pragma unroll 1
#endif
      for (; i < end; ++i, a += step().actual, e += step().expected) meet<kScreened>(a, e, i, rule, visit);
    }
  }

  const Walk& walk_;
  Axis inner_;
};

}  // namespace gpudiff
