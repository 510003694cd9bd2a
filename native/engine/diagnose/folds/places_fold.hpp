// The fold that notes where the mismatches lie: at which indices of each axis, or how many in each tile.
#pragma once

#include "engine/compare/runs.hpp"

namespace gpudiff {

struct PlacesFold {
  static constexpr const char* kName = "places";
  static constexpr uint32_t kNoBits = UINT32_MAX;

  // The lowest and highest index along `longest`, which may be too long for a bit each.
  struct State {
    uint64_t lowest = kNoIndex;
    uint64_t highest = 0;
  };

  RunShape runs;  // Its rows are those of the last axis, and a run has under 64 elements.
  Rule rule;
  int rank = 0;
  int longest = 0;
  uint64_t extents[kMaxRank] = {};
  uint32_t first_words[kMaxRank] = {};  // Where each axis has its bits in the scratch.
  // If set, the scratch holds a count for each tile instead. All axes but the last count as rows.
  uint32_t tile_height = 0;
  uint32_t tile_width = 0;

  template <class Reader>
  GPUDIFF_SHARED void add(State& state, const Reader& reader, const Run& run, std::byte* scratch) const {
    uint64_t wrong = 0;
    int first = run.count;
    int last = 0;
    reader.each_mismatch(run.first, run.count, rule, [&](const Number&, const Number&, int i) {
      wrong |= uint64_t{1} << i;
      first = smaller(first, i);
      last = i;
    });
    if (wrong == 0) return;
    auto* words = reinterpret_cast<uint32_t*>(scratch);
    uint64_t rest = reader.walk().first + run.first;
    if (tile_width > 0) return count_tiles(words, rest / runs.width, rest % runs.width, wrong);
    for (int axis = rank - 1; axis >= 0; --axis) {
      const uint64_t index = rest % extents[axis];
      rest /= extents[axis];
      const bool is_last = axis == rank - 1;
      if (axis == longest) merge(state, {index + (is_last ? first : 0), index + (is_last ? last : 0)});
      if (first_words[axis] != kNoBits) mark(words + first_words[axis], index, is_last ? wrong : 1);
    }
  }

  GPUDIFF_SHARED static void merge(State& into, const State& other) {
    into.lowest = smaller(into.lowest, other.lowest);
    into.highest = larger(into.highest, other.highest);
  }

 private:
  GPUDIFF_SHARED static void mark(uint32_t* words, uint64_t index, uint64_t bits) {
    for (uint64_t word = index / 32, shift = index % 32; bits != 0; bits >>= 32 - shift, shift = 0, ++word) {
      set_bits(words[word], static_cast<uint32_t>(bits << shift));
    }
  }

  GPUDIFF_SHARED void count_tiles(uint32_t* counts, uint64_t row, uint64_t column, uint64_t wrong) const {
    uint64_t tile = row / tile_height * divide_up<uint64_t>(runs.width, tile_width) + column / tile_width;
    for (uint64_t left = tile_width - column % tile_width; wrong != 0; left = tile_width, ++tile) {
      uint32_t count = 0;
      for (; left > 0 && wrong != 0; --left, wrong >>= 1) count += wrong & 1;
      if (count > 0) add_atomically(counts[tile], count);
    }
  }
};

}  // namespace gpudiff
