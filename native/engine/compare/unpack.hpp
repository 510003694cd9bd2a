// Copies half bytes into bytes, for the CPU and the GPU.
#pragma once

#include <cstdint>

#include "core/array/layout.hpp"

namespace gpudiff {

// A Gather whose addresses count half bytes, in a form that a kernel can take.
struct Unpacking {
  uint64_t address = 0;
  uint64_t run = 0;
  uint64_t count = 0;  // Of all runs together.
  uint32_t rank = 0;
  uint64_t repeats[kMaxRank] = {};
  uint64_t strides[kMaxRank] = {};
  // The half bytes that are at hand, from an even one on. The others are left to another call.
  uint64_t begin = 0;
  uint64_t end = 0;
  const uint8_t* input = nullptr;
  uint8_t* output = nullptr;

  GPUDIFF_SHARED uint64_t start_of_run(uint64_t number) const {
    uint64_t start = address;
    for (uint32_t step = 0; step < rank; ++step) {
      start += number % repeats[step] * strides[step];
      number /= repeats[step];
    }
    return start;
  }

  GPUDIFF_SHARED void copy(uint64_t half, uint64_t place) const {
    if (half >= begin && half < end) output[place] = input[(half - begin) / 2] >> (half % 2 * 4) & 15;
  }
};

}  // namespace gpudiff
