// Wide loads on the GPU.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/base/portable.hpp"

namespace gpudiff {

// Neighbouring elements, packed into registers.
template <class T, int kCount>
struct Group {
  static constexpr int kBytes = sizeof(T) * kCount;
  uint32_t words[kBytes / 4];

  __device__ __forceinline__ void load_aligned(const std::byte* at) {
#pragma unroll
    for (int i = 0; i < kBytes / 16; ++i) {
      const uint4 loaded = __ldg(reinterpret_cast<const uint4*>(at) + i);
      memcpy(words + 4 * i, &loaded, sizeof loaded);
    }
  }

  __device__ __forceinline__ void load(const std::byte* at, int64_t stride) {
    if (stride == sizeof(T) && reinterpret_cast<uintptr_t>(at) % 16 == 0) return load_aligned(at);
    // Or the compiler keeps every multiple of the stride in a register, for the whole kernel.
    asm volatile("" : "+l"(stride));
#pragma unroll
    for (int i = 0; i < kCount; ++i, at += stride) {
      const T item = __ldg(reinterpret_cast<const T*>(at));
      uint32_t& word = words[i * sizeof(T) / 4];
      if constexpr (sizeof(T) >= 4) {
        memcpy(&word, &item, sizeof item);
      } else {
        word = (bit_offset(i) == 0 ? 0 : word) | uint32_t{item} << bit_offset(i);
      }
    }
  }

  __device__ __forceinline__ T operator[](int i) const {
    const uint32_t word = words[i * sizeof(T) / 4];
    if constexpr (sizeof(T) == 8) {
      return bits_as<T>(uint64_t{words[2 * i + 1]} << 32 | word);
    } else if constexpr (sizeof(T) == 4) {
      return bits_as<T>(word);
    } else {
      return static_cast<T>(word >> bit_offset(i));
    }
  }

  __device__ static constexpr int bit_offset(int i) { return i * sizeof(T) % 4 * 8; }
};

}  // namespace gpudiff
