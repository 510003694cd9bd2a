// Which floating-point numbers some bytes hold, when no declaration says. For the CPU and the GPU.
#pragma once

#include <cstdint>

#include "core/base/portable.hpp"

namespace gpudiff::trace {

// How to look for NaN and Inf in a buffer. `narrow` is float16 or bfloat16.
enum class Lanes : uint8_t { unknown, integer, e4m3, e5m2, float16, bfloat16, narrow, float32, float64 };

struct Typing {
  Lanes declared = Lanes::unknown;
  bool suggests_narrow = false;  // The kernel's name mentions a 16-bit floating type.

  bool operator==(const Typing&) const = default;
};

// Counts over a sample of 8-byte words. Neighbouring floats have similar exponents, while the low bits of a
// wider float are random, and the high bits of an integer are all 0 or all 1.
enum Clue : uint8_t {
  kHalfPairs,       // 32-bit words that could be two 16-bit floats,
  kCloseHalfPairs,  // and whose halves are of similar magnitude.
  kWordPairs,       // The same for two 32-bit floats.
  kCloseWordPairs,
  kLowWords,      // The low half of a word is not zero,
  kOddLowWords,   // and is no likely float32.
  kHighWords,     // The same for the high half.
  kOddHighWords,  //
  kIntegerWords,  // Halves that are small integers.
  kClues
};

struct Clues {
  uint32_t counts[kClues] = {};
};

// The top 16 bits of a NaN or an Inf, as GPUs and libraries write them.
GPUDIFF_SHARED bool is_special(uint32_t top) {
  const uint32_t magnitude = top & 0x7fff;
  return top == 0x7fff || magnitude == 0x7fc0 || magnitude == 0x7f80 || magnitude == 0x7e00 ||
         magnitude == 0x7c00 || magnitude == 0x7ff8 || magnitude == 0x7ff0;
}

GPUDIFF_SHARED bool are_close(uint32_t top, uint32_t other) {
  return larger(top & 0x7fff, other & 0x7fff) - smaller(top & 0x7fff, other & 0x7fff) < 0x1800;
}

// `next` is the word after it: a constant says nothing of how random its low bits are.
GPUDIFF_SHARED void add_clues(Clues& clues, uint64_t word, uint64_t next, bool suggests_narrow) {
  int usable = 0;
  for (int side = 0; side < 2; ++side) {
    const auto half = static_cast<uint32_t>(word >> (32 * side));
    const uint32_t top = half >> 16;
    const uint32_t low = half & 0xffff;
    if (half == 0 || is_special(top) || (suggests_narrow && is_special(low))) continue;
    ++usable;
    const bool is_integer = top < 0x80 || top > 0xff80;
    clues.counts[kIntegerWords] += is_integer;
    ++clues.counts[kLowWords + 2 * side];
    clues.counts[kOddLowWords + 2 * side] += is_integer || (top & 0x7fff) >= 0x6000;
    if (is_integer || (low & 0x7c00) == 0 || (low & 0xff) == 0 || word == next) continue;
    ++clues.counts[kHalfPairs];
    clues.counts[kCloseHalfPairs] += are_close(top, low);
  }
  if (usable < 2) return;
  ++clues.counts[kWordPairs];
  clues.counts[kCloseWordPairs] += are_close(word >> 48, word >> 16 & 0xffff);
}

GPUDIFF_SHARED Lanes guess_lanes(const Clues& clues, bool suggests_narrow) {
  const uint32_t* const n = clues.counts;
  const uint32_t words = n[kLowWords] + n[kHighWords];
  if (words == 0) return Lanes::unknown;
  if (8 * n[kIntegerWords] >= 7 * words) return Lanes::integer;
  if (n[kHalfPairs] >= (suggests_narrow ? 4 : 48) && 8 * n[kCloseHalfPairs] >= 7 * n[kHalfPairs]) {
    return Lanes::narrow;
  }
  if (8 * n[kOddHighWords] > n[kHighWords]) return Lanes::unknown;
  const bool are_pairs_close = 4 * n[kCloseWordPairs] >= 3 * n[kWordPairs];
  if (n[kLowWords] > 0 && 8 * n[kOddLowWords] <= n[kLowWords] && are_pairs_close) return Lanes::float32;
  return n[kHighWords] >= 8 ? Lanes::float64 : Lanes::unknown;
}

}  // namespace gpudiff::trace
