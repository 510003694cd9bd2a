// Where all the mismatches lie, axis by axis or tile by tile.
#pragma once

#include <optional>
#include <vector>

#include "engine/compare/pair.hpp"
#include "engine/diagnose/box.hpp"

namespace gpudiff {

struct Places {
  Box bounds;
  // For each axis, the ranges of indices at which something is wrong. Just the bounds, for an axis of
  // millions.
  std::vector<std::vector<Range>> ranges;
};

// Empty if there is no mismatch.
std::optional<Places> find_places(Pair pair, const Rule& rule);
Places places_of(std::span<const Sample> mismatches, const Shape& shape);
Places everywhere(const Shape& shape);

constexpr uint64_t kMostTiles = 1 << 16;
// The mismatches in each tile, row-major. All axes but the last count as rows.
std::vector<uint32_t> count_in_tiles(Pair pair, const Rule& rule, int64_t height, int64_t width);

}  // namespace gpudiff
