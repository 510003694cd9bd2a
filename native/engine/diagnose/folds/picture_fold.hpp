// The fold behind --map and --plot: sorts the elements into the cells of a grid.
#pragma once

#include <cfloat>

#include "engine/compare/fold.hpp"
#include "engine/rule/rule.hpp"

namespace gpudiff {

// The array as rows of `width` flat indices, cut into cells.
struct Canvas {
  uint64_t width = 1;
  uint64_t height = 1;
  uint64_t cell_width = 1;
  uint64_t cell_height = 1;

  GPUDIFF_SHARED uint64_t columns() const { return divide_up(width, cell_width); }
  GPUDIFF_SHARED uint64_t rows() const { return divide_up(height, cell_height); }
  GPUDIFF_SHARED uint64_t cell_of(uint64_t flat) const {
    return flat / width / cell_height * columns() + flat % width / cell_width;
  }
};

struct PictureFold {
  static constexpr const char* kName = "picture";
  static constexpr bool kScreened = false;
  static constexpr uint64_t kMostSide = 256;
  static constexpr int kBins = 256;    // One for each exponent of a float32.
  static constexpr int kStripes = 64;  // Copies of the histogram, so that threads seldom meet.
  using State = Occurrences;

  struct Scratch {
    unsigned long long mismatches[kMostSide * kMostSide];
    uint32_t largest[kMostSide * kMostSide];  // The bits of a float32, which order as its magnitude does.
    unsigned long long histogram[kStripes][2][kBins];  // Of matches, and of mismatches.
  };

  Rule rule;
  Canvas canvas;
  bool with_errors;

  GPUDIFF_SHARED void add(Occurrences& mismatches, const Item& item, std::byte* bytes) const {
    Scratch& scratch = *reinterpret_cast<Scratch*>(bytes);
    const bool is_wrong = judge(item.actual, item.expected, rule) == Verdict::mismatch;
    if (is_wrong) {
      mismatches.add(item.flat);
      add_atomically(scratch.mismatches[canvas.cell_of(item.flat)], 1ULL);
    }
    if (!with_errors || !item.actual.is_finite() || !item.expected.is_finite()) return;
    const double error = distance(item.actual, item.expected);
    if (error == 0) return;
    const auto bits =
        bits_as<uint32_t>(static_cast<float>(larger<double>(smaller<double>(error, FLT_MAX), FLT_MIN)));
    raise_to(scratch.largest[canvas.cell_of(item.flat)], bits);
    add_atomically(scratch.histogram[(item.flat >> 10) % kStripes][is_wrong ? 1 : 0][bits >> 23], 1ULL);
  }

  GPUDIFF_SHARED static void merge(Occurrences& into, const Occurrences& other) { into.merge(other); }

  GPUDIFF_SHARED static void raise_to(uint32_t& highest, uint32_t value) {
#ifdef __CUDA_ARCH__
    atomicMax(&highest, value);
#else
    uint32_t seen = __atomic_load_n(&highest, __ATOMIC_RELAXED);
    while (seen < value &&
           !__atomic_compare_exchange_n(&highest, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
#endif
  }
};

}  // namespace gpudiff
