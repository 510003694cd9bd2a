// One pass over a buffer gives its hash, and counts its NaNs, Infs and addresses. For the CPU and the GPU.
// The hash is part of the trace format: changing it takes a new version.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/trace/lanes.hpp"

namespace gpudiff::trace {

// Types are guessed for each chunk, from this many of its words.
constexpr uint32_t kChunkBytes = 64 << 10;
constexpr uint32_t kSamples = 256;

enum Count : uint8_t {
  kNans,
  kComputedNans,  // Those with the bits that the GPU's arithmetic gives.
  kDoubtfulNans,  // Those in chunks of no known type, which may be integers.
  kPlusInfs,
  kMinusInfs,
  kFloatChunks,
  kFillBytes,  // Bytes of 0xFF, counted only when they are masked.
  kAddresses,  // Words that point into the program's GPU memory.
  kAddressLike,
  kCounts
};

// All are sums, so the order in which words are added does not matter.
struct Sums {
  uint64_t hash = 0;
  uint64_t address_hash = 0;  // Of the words that look like addresses, which `hash` leaves out.
  uint32_t counts[kCounts] = {};
};

// A few intervals that cover the program's allocations.
struct AddressRanges {
  static constexpr int kMost = 6;
  uint64_t start[kMost] = {};
  uint64_t size[kMost] = {};
  uint64_t low_end = 0;  // Stream-ordered pools lie below other mappings, between 4 GiB and this.
};

// Finds the lanes of a word whose magnitude is that of Inf, or more, with one addition.
struct LaneTest {
  Lanes lanes;
  bool is_guess;
  bool suggests_narrow;
  int bits;
  uint64_t least;  // That magnitude.
  uint64_t signs;
  uint64_t bias;
};

GPUDIFF_SHARED LaneTest lane_test(Lanes lanes, Typing typing) {
  int bits = 16;
  uint64_t least = 0x7c00;
  if (lanes == Lanes::e4m3) bits = 8, least = 0x7f;
  if (lanes == Lanes::e5m2) bits = 8, least = 0x7c;
  if (lanes == Lanes::bfloat16) least = 0x7f80;
  if (lanes == Lanes::float32) bits = 32, least = 0x7f800000;
  if (lanes == Lanes::float64) bits = 64, least = uint64_t{0x7ff0} << 48;
  const uint64_t ones = bits == 8    ? 0x0101010101010101
                        : bits == 16 ? 0x0001000100010001
                        : bits == 32 ? 0x100000001
                                     : 1;
  const uint64_t sign = uint64_t{1} << (bits - 1);
  return {lanes, typing.declared == Lanes::unknown,         typing.suggests_narrow, bits,
          least, lanes == Lanes::integer ? 0 : ones * sign, ones * (sign - least)};
}

enum class Special : uint8_t { none, nan, computed_nan, plus_inf, minus_inf };

// The GPU's own NaN in bfloat16 or float16, converted to float32.
GPUDIFF_SHARED bool is_widened_nan(uint64_t bits) { return bits == 0x7fff0000 || bits == 0x7fffe000; }

// Where the type is a guess, only the usual bits count. All ones never does: that is the integer -1.
GPUDIFF_SHARED Special special_of(uint64_t lane, const LaneTest& test) {
  const uint64_t sign = uint64_t{1} << (test.bits - 1);
  const uint64_t magnitude = lane & (sign - 1);
  if (magnitude < test.least || (lane == (sign | (sign - 1)) && test.bits > 8)) return Special::none;
  const Special inf = lane & sign ? Special::minus_inf : Special::plus_inf;
  if (magnitude == test.least && test.lanes != Lanes::e4m3) return inf;
  if (test.bits == 64 ? lane == uint64_t{0xfff8} << 48 : lane == sign - 1) return Special::computed_nan;
  if (!test.is_guess) return Special::nan;
  if (test.bits == 16 && magnitude == 0x7f80) return inf;
  const bool is_usual = test.bits == 16   ? magnitude == 0x7fc0 || magnitude == 0x7e00
                        : test.bits == 32 ? magnitude == 0x7fc00000 || is_widened_nan(lane)
                                          : magnitude == uint64_t{0x7ff8} << 48 || lane == 0x7fffffffe0000000;
  return is_usual ? Special::nan : Special::none;
}

// For a chunk whose other words say nothing, as when all of it is NaN.
GPUDIFF_SHARED Special special_of_untyped(uint64_t word, int side, bool suggests_narrow) {
  const auto half = static_cast<uint32_t>(word >> (32 * side));
  const bool is_double = side == 1 && static_cast<uint32_t>(word) == 0;
  const uint32_t magnitude = half & 0x7fffffff;
  if (word == 0x7fffffffffffffff) return Special::none;
  if (half == 0x7fffffff || half == 0x7fff7fff || (is_double && half == 0xfff80000))
    return Special::computed_nan;
  if (suggests_narrow && (half == 0x7fff || half == 0x7fff0000)) return Special::computed_nan;
  if (magnitude == 0x7fc00000 || half == 0x7fc07fc0 || half == 0x7e007e00) return Special::nan;
  if ((is_double && half == 0x7ff80000) || is_widened_nan(half)) return Special::nan;
  const bool is_inf = magnitude == 0x7f800000 || (half & 0x7fff7fff) == 0x7f807f80 ||
                      (half & 0x7fff7fff) == 0x7c007c00 || (is_double && magnitude == 0x7ff00000);
  return !is_inf ? Special::none : half >> 31 ? Special::minus_inf : Special::plus_inf;
}

GPUDIFF_SHARED void count_special(Sums& sums, Special special, bool is_doubtful) {
  const bool is_nan = special == Special::nan || special == Special::computed_nan;
  sums.counts[kNans] += is_nan;
  sums.counts[kComputedNans] += special == Special::computed_nan;
  sums.counts[kDoubtfulNans] += is_nan && is_doubtful;
  sums.counts[kPlusInfs] += special == Special::plus_inf;
  sums.counts[kMinusInfs] += special == Special::minus_inf;
}

GPUDIFF_SHARED bool has_special(uint64_t word, const LaneTest& test) {
  return (((word & ~test.signs) + test.bias) & test.signs) != 0;
}

GPUDIFF_SHARED void count_specials(Sums& sums, uint64_t word, const LaneTest& test) {
  if (test.lanes == Lanes::unknown) {
    count_special(sums, special_of_untyped(word, 0, test.suggests_narrow), true);
    count_special(sums, special_of_untyped(word, 1, test.suggests_narrow), true);
    return;
  }
  const uint64_t lane_mask = ~uint64_t{0} >> (64 - test.bits);
  for (int shift = 0; shift < 64; shift += test.bits) {
    count_special(sums, special_of(word >> shift & lane_mask, test), false);
  }
}

// Linux maps memory at the top of the 47 bits that a process has.
GPUDIFF_SHARED bool is_high_address(uint64_t word) { return word >> 44 == 7; }

GPUDIFF_SHARED bool may_be_address(uint64_t word, const AddressRanges& ranges) {
  return is_high_address(word) || (word >> 32 != 0 && word < ranges.low_end);
}

GPUDIFF_SHARED bool is_in(uint64_t word, const AddressRanges& ranges) {
  bool found = false;
  for (int i = 0; i < AddressRanges::kMost; ++i) found = found || word - ranges.start[i] < ranges.size[i];
  return found;
}

// 0x80 in each byte that is 0xFF.
GPUDIFF_SHARED uint64_t fill_bytes(uint64_t word) {
  return ((word & 0x7f7f7f7f7f7f7f7f) + 0x0101010101010101) & word & 0x8080808080808080;
}

// New memory is filled with 0x00 in one run and with 0xFF in another. Masking makes the two alike.
GPUDIFF_SHARED uint64_t without_fill(uint64_t word) { return word & ~((fill_bytes(word) >> 7) * 0xff); }

// Zero adds nothing, so that a new buffer needs no scan, and its unused end does not count.
GPUDIFF_SHARED uint64_t hash_word(uint64_t word, uint64_t index) {
  uint64_t mixed = word + (index + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 32) * 0x94d049bb133111eb;
  return word == 0 ? 0 : mixed ^ mixed >> 32;
}

// The part that every word needs.
template <bool kMasksFill>
GPUDIFF_SHARED void add_hash(Sums& sums, uint64_t word, uint64_t index) {
  if (kMasksFill) sums.counts[kFillBytes] += ((fill_bytes(word) >> 7) * 0x0101010101010101) >> 56;
  sums.hash += hash_word(kMasksFill ? without_fill(word) : word, index);
}

GPUDIFF_SHARED bool is_notable(uint64_t word, const LaneTest& test, const AddressRanges& ranges) {
  return has_special(word, test) || may_be_address(word, ranges);
}

// The part that only notable words need, after add_hash().
GPUDIFF_SHARED void add_notable(Sums& sums, uint64_t word, uint64_t index, bool masks_fill,
                                const LaneTest& test, const AddressRanges& ranges) {
  if (has_special(word, test)) count_specials(sums, word, test);
  if (!may_be_address(word, ranges)) return;
  const bool is_address = is_in(word, ranges);
  if (!is_address && !is_high_address(word)) return;
  sums.counts[kAddresses] += is_address;
  ++sums.counts[kAddressLike];
  const uint64_t hash = hash_word(masks_fill ? without_fill(word) : word, index);
  sums.hash -= hash;
  sums.address_hash += hash;
}

// Word `index` of `size` bytes at any alignment. Past the end it is zero.
GPUDIFF_SHARED uint64_t word_at(const std::byte* bytes, uint64_t size, uint64_t index) {
  uint64_t word = 0;
  if (8 * index + 8 <= size && reinterpret_cast<uintptr_t>(bytes) % 8 == 0) {
    return *reinterpret_cast<const uint64_t*>(bytes + 8 * index);
  }
  for (uint64_t i = 8 * index; i < smaller(size, 8 * index + 8); ++i) {
    word |= static_cast<uint64_t>(bytes[i]) << (i % 8 * 8);
  }
  return word;
}

// Adds sample number `sample` of a chunk.
GPUDIFF_SHARED void add_sample(Clues& clues, const std::byte* chunk, uint32_t size, uint32_t sample,
                               Typing typing) {
  // An odd step, so that the samples do not all fall in one column of a matrix.
  const uint32_t words = divide_up(size, 8U);
  const uint32_t index = words <= kSamples ? sample : sample * (words / kSamples | 1) % words;
  add_clues(clues, word_at(chunk, size, index), word_at(chunk, size, index + 1), typing.suggests_narrow);
}

GPUDIFF_SHARED bool is_floating(Lanes lanes) { return lanes != Lanes::unknown && lanes != Lanes::integer; }

Sums scan_on_host(const std::byte* bytes, uint64_t size, Typing typing, bool masks_fill,
                  const AddressRanges& ranges);

}  // namespace gpudiff::trace
