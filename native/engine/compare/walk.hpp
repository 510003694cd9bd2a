// A plan for visiting every pair of elements once, in whatever order memory likes best.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/array/layout.hpp"
#include "core/array/number.hpp"

namespace gpudiff {

// Where one pair of elements is, or how far apart two pairs are.
struct Position {
  int64_t actual = 0;  // Bytes.
  int64_t expected = 0;
  int64_t flat = 0;  // Row-major index.

  GPUDIFF_SHARED void advance(const Position& step, int64_t times) {
    actual += step.actual * times;
    expected += step.expected * times;
    flat += step.flat * times;
  }
};

struct Axis {
  int64_t extent = 1;
  Position step;
};

// axes[0] are the columns and axes[1] the rows of a plane, which is cut into patches. The other axes
// count planes.
struct Walk {
  const std::byte* actual;
  const std::byte* expected;
  DType actual_dtype;
  DType expected_dtype;
  int rank;
  uint64_t first;  // Flat index of the first element, in the array that this is a tile of.
  uint64_t count;
  int64_t patch_width;
  int64_t patch_height;
  uint64_t patches_across;
  uint64_t patches_down;
  uint64_t patches;
  Axis axes[kMaxRank];

  struct Patch {
    Position corner;
    int64_t width;
    int64_t height;
  };

  GPUDIFF_SHARED Patch patch(uint64_t index) const {
    Position corner;
    const auto take = [&index](uint64_t radix) {
      // Division is slow on a GPU, and 64-bit division slower still.
      const uint64_t rest = index < radix ? 0
                            : index >> 32 ? index / radix
                                          : uint32_t(index) / uint32_t(radix);
      const auto digit = static_cast<int64_t>(index - rest * radix);
      index = rest;
      return digit;
    };
    const int64_t column = take(patches_across) * patch_width;
    const int64_t row = take(patches_down) * patch_height;
    corner.advance(axes[0].step, column);
    corner.advance(axes[1].step, row);
    for (int axis = 2; axis < rank; ++axis) corner.advance(axes[axis].step, take(axes[axis].extent));
    return {corner, smaller(patch_width, axes[0].extent - column),
            smaller(patch_height, axes[1].extent - row)};
  }

  // `flat` counts from the tile's first element.
  GPUDIFF_SHARED Position locate(uint64_t flat) const {
    Position at;
    for (int axis = 0; axis < rank; ++axis) {
      const Axis& along = axes[axis];
      if (along.extent > 1)
        at.advance(along.step, static_cast<int64_t>(flat / along.step.flat % along.extent));
    }
    return at;
  }

  GPUDIFF_SHARED Number actual_at(const Position& at) const { return load(actual_dtype, actual + at.actual); }
  GPUDIFF_SHARED Number expected_at(const Position& at) const {
    return load(expected_dtype, expected + at.expected);
  }
};

// The layouts have one shape, at least one element, and addresses that the processor can read.
Walk plan_walk(const Layout& actual, const Layout& expected, uint64_t first);
// Patches of `elements`, a multiple of `granule` wide. Both are powers of two.
void cut_patches(Walk& walk, int64_t elements, int64_t granule);

// The row of GPUDIFF_SCREENS to use.
struct ScreenChoice {
  const char* name;
  int group;  // Elements that a GPU thread loads at once.
  bool (*fits)(DType actual, DType expected);
};
ScreenChoice choose_screen(const Walk& walk);
ScreenChoice no_screen();

// The narrower side fills one 16-byte load.
template <class Screen>
constexpr int kGroup = 16 / sizeof(typename Screen::Actual);

// The shape of the GPU's work, which the host and the kernels must agree on.
constexpr int kBlockThreads = 256;
constexpr int kGroupsPerThread = 2;

}  // namespace gpudiff
