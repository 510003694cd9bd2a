// A fold is one pass over two arrays that leaves a small result. The same code runs on the CPU and the GPU:
//
//   struct Example {
//     static constexpr const char* kName = "example";  // Its row in kernels.cu.
//     static constexpr bool kScreened = true;          // Skip what surely matches `rule`.
//     Rule rule;                                       // If screened.
//     struct State { ... };                            // Plain data; value-initialised means empty.
//     GPUDIFF_SHARED void add(State&, const Item&, std::byte* scratch) const;
//     GPUDIFF_SHARED static void merge(State& into, const State& other);
//   };
//
// Items come in any order. All threads share `scratch`, which starts as zeros. A screened fold that
// wants a look at a few elements, matching or not, has `kProbes` and probe(State&, const Walk&, int which).
#pragma once

#include <cstdint>

#include "core/array/number.hpp"

namespace gpudiff {

constexpr uint64_t kNoIndex = UINT64_MAX;

struct Item {
  Number actual;
  Number expected;
  uint64_t flat;
};

GPUDIFF_SHARED void raise_flag(std::byte* flag) {
#ifdef __CUDA_ARCH__
  *flag = std::byte{1};
#else
  __atomic_store_n(reinterpret_cast<unsigned char*>(flag), 1, __ATOMIC_RELAXED);
#endif
}

template <class Word>
GPUDIFF_SHARED void add_atomically(Word& counter, Word amount) {
#ifdef __CUDA_ARCH__
  atomicAdd(&counter, amount);
#else
  __atomic_fetch_add(&counter, amount, __ATOMIC_RELAXED);
#endif
}

// Most bits are set early on, and reading them is far cheaper than setting them again.
GPUDIFF_SHARED void set_bits(uint32_t& word, uint32_t bits) {
#ifdef __CUDA_ARCH__
  if ((bits & ~word) != 0 && (bits & ~__ldcg(&word)) != 0) atomicOr(&word, bits);
#else
  if ((bits & ~__atomic_load_n(&word, __ATOMIC_RELAXED)) != 0)
    __atomic_fetch_or(&word, bits, __ATOMIC_RELAXED);
#endif
}

// How many elements have some property, and the lowest index among them.
struct Occurrences {
  uint64_t count = 0;
  uint64_t first = kNoIndex;

  GPUDIFF_SHARED void merge(const Occurrences& other) {
    count += other.count;
    first = smaller(first, other.first);
  }
  GPUDIFF_SHARED void add(uint64_t flat) { merge({1, flat}); }
};

}  // namespace gpudiff
