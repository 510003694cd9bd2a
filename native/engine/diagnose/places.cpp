#include "engine/diagnose/places.hpp"

#include <algorithm>
#include <bit>

#include "engine/diagnose/folds/places_fold.hpp"

namespace gpudiff {
namespace {

constexpr int64_t kMostMarked = 1 << 21;  // Indices of one axis. Two such axes fit the scratch.

// Indices come in ascending order.
void extend(std::vector<Range>& ranges, int64_t index, int64_t count = 1) {
  if (!ranges.empty() && ranges.back().last() + 1 >= index) {
    ranges.back().count = index + count - ranges.back().first;
  } else {
    ranges.push_back({index, count});
  }
}

Places with_bounds(std::vector<std::vector<Range>> ranges) {
  Box bounds;
  for (const std::vector<Range>& along : ranges) {
    bounds.push_back({along.at(0).first, along.back().last() - along[0].first + 1});
  }
  return {bounds, std::move(ranges)};
}

std::vector<Range> marked(std::span<const uint32_t> words) {
  std::vector<Range> ranges;
  for (int64_t i = 0; i < std::ssize(words); ++i) {
    if (words[i] == UINT32_MAX) {
      extend(ranges, 32 * i, 32);
      continue;
    }
    for (uint32_t word = words[i]; word != 0; word &= word - 1)
      extend(ranges, 32 * i + std::countr_zero(word));
  }
  return ranges;
}

// Each tile of the pair leaves its own scratch, which `join` adds to the total.
template <class Join>
PlacesFold::State run(Pair& pair, const PlacesFold& fold, std::vector<uint32_t>& total, Join join) {
  PlacesFold::State state;
  pair.for_each_tile([&](const Tile& tile) {
    std::vector<uint32_t> words(total.size());
    PlacesFold::merge(state, tile.fold(fold, std::as_writable_bytes(std::span(words))));
    std::ranges::transform(total, words, total.begin(), join);
  });
  return state;
}

}  // namespace

std::optional<Places> find_places(Pair pair, const Rule& rule) {
  const Shape& shape = pair.actual().layout.shape;
  // Axes of one element are left out, so that a run is as long as it can be.
  std::vector<size_t> axes;
  PlacesFold fold{{}, rule};
  std::vector<uint32_t> words;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    axes.push_back(axis);
    fold.runs.width = fold.extents[fold.rank] = shape[axis];
    if (fold.extents[fold.rank] > fold.extents[fold.longest]) fold.longest = fold.rank;
    const bool has_bits = shape[axis] <= kMostMarked;
    fold.first_words[fold.rank++] = has_bits ? words.size() : PlacesFold::kNoBits;
    if (has_bits) words.resize(words.size() + divide_up<int64_t>(shape[axis], 32));
  }
  const PlacesFold::State longest = run(pair, fold, words, std::bit_or());

  std::vector<std::vector<Range>> ranges(shape.size(), {Range{}});
  for (int i = 0; i < fold.rank; ++i) {
    std::vector<Range>& along = ranges[axes[i]];
    along = {{0, shape[axes[i]]}};
    if (fold.first_words[i] != PlacesFold::kNoBits) {
      along = marked(std::span(words).subspan(fold.first_words[i], divide_up<uint64_t>(fold.extents[i], 32)));
    } else if (i == fold.longest) {
      along = {
          {static_cast<int64_t>(longest.lowest), static_cast<int64_t>(longest.highest - longest.lowest + 1)}};
    }
  }
  if (longest.lowest == kNoIndex) return std::nullopt;
  return with_bounds(std::move(ranges));
}

Places places_of(std::span<const Sample> mismatches, const Shape& shape) {
  const Strides strides = dense_strides(shape, 1);
  std::vector<std::vector<Range>> ranges(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Index indices;
    for (const Sample& it : mismatches)
      indices.push_back(static_cast<int64_t>(it.flat) / strides[axis] % shape[axis]);
    std::ranges::sort(indices);
    for (int64_t index : indices) extend(ranges[axis], index);
  }
  return with_bounds(std::move(ranges));
}

Places everywhere(const Shape& shape) {
  std::vector<std::vector<Range>> ranges;
  for (const Range& range : box_of(shape)) ranges.push_back({range});
  return with_bounds(std::move(ranges));
}

std::vector<uint32_t> count_in_tiles(Pair pair, const Rule& rule, int64_t height, int64_t width) {
  const Layout& layout = pair.actual().layout;
  const int64_t columns = layout.shape.back();
  const auto rows = static_cast<int64_t>(layout.count()) / columns;
  PlacesFold fold{{static_cast<uint64_t>(columns)}, rule};
  fold.tile_height = height;
  fold.tile_width = width;
  std::vector<uint32_t> counts(divide_up(rows, height) * divide_up(columns, width));
  run(pair, fold, counts, std::plus());
  return counts;
}

}  // namespace gpudiff
