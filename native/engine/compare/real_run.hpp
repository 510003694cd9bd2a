// A run of real numbers as two plain arrays, over which the CPU's loops can use vector instructions.
#pragma once

#include "engine/compare/runs.hpp"

namespace gpudiff {

// Zeros follow the last element, up to a whole number of lanes.
struct RealRun {
  static constexpr int kLanes = 4;
  static constexpr int kMost = 64;

  alignas(64) double actual[kMost];
  alignas(64) double expected[kMost];
  int count;

  // False for complex numbers, and for a run that is too long.
  template <class Reader>
  GPUDIFF_SHARED bool read(const Reader& reader, const Run& run) {
    const Walk& walk = reader.walk();
    if (run.count > kMost || is_complex(walk.actual_dtype) || is_complex(walk.expected_dtype)) return false;
    count = run.count;
    reader.each(run.first, run.count, [&](const Number& a, const Number& e, int i) {
      actual[i] = a.re;
      expected[i] = e.re;
    });
    for (int i = count; i % kLanes != 0; ++i) actual[i] = expected[i] = 0;
    return true;
  }
};

}  // namespace gpudiff
