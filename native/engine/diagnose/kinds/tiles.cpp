// The mismatches fill whole aligned tiles of one size, at irregular places.
#include <algorithm>

#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

// The mismatches in each tile of a matrix.
struct TileCounts {
  int64_t rows;  // Of elements.
  int64_t columns;
  int64_t height;
  int64_t width;
  std::vector<uint32_t> counts = {};

  int64_t across() const { return divide_up(columns, width); }
  int64_t down() const { return divide_up(rows, height); }

  TileCounts merged(int64_t tall, int64_t wide) const {
    TileCounts next{rows, columns, height * tall, width * wide};
    next.counts.resize(next.across() * next.down());
    const int64_t own = across();
    const int64_t other = next.across();
    for (int64_t row = 0; row < down(); ++row) {
      uint32_t* into = &next.counts[row / tall * other];
      for (int64_t column = 0; column < own; ++column)
        into[column >> (wide - 1)] += counts[row * own + column];
    }
    return next;
  }
};

// The tiles that are mostly wrong.
struct WrongTiles {
  std::vector<int64_t> numbers;  // Row-major.
  uint64_t size = 0;
  uint64_t inside = 0;
  uint64_t touched = 0;  // The size of all tiles with more than a stray.

  explicit WrongTiles(const TileCounts& grid) {
    const int64_t across = grid.across();
    for (int64_t i = 0; i < std::ssize(grid.counts); ++i) {
      const uint64_t count = grid.counts[i];
      if (count == 0) continue;
      const uint64_t area = std::min(grid.height, grid.rows - i / across * grid.height) *
                            std::min(grid.width, grid.columns - i % across * grid.width);
      touched += 6 * count > area ? area : 0;
      if (5 * count < 3 * area) continue;
      numbers.push_back(i);
      size += area;
      inside += count;
    }
  }
};

// The edge of any other shape cuts through tiles.
bool has_clean_edges(const TileCounts& grid, const WrongTiles& wrong) {
  const auto is_wrong = [&](int64_t number) { return std::ranges::binary_search(wrong.numbers, number); };
  const auto edges = std::ranges::count_if(
      wrong.numbers, [&](int64_t it) { return !is_wrong(it - 1) || !is_wrong(it + 1); });
  return 8 * (wrong.touched - wrong.size) <= static_cast<uint64_t>(edges * grid.height * grid.width);
}

bool has_wrong_neighbours(const Evidence& evidence, size_t axis) {
  size_t wrong = 0;
  size_t seen = 0;
  for (const Sample& seed : evidence.few(6)) {
    for (const Sample& it : read_line(evidence, seed.flat, axis, 5).samples) {
      wrong += evidence.is_wrong(it) ? 1 : 0;
      ++seen;
    }
    if (seen >= 10 && 5 * wrong < 3 * seen) return false;
  }
  return true;
}

Finding describe(const Evidence& evidence, const TileCounts& grid, const WrongTiles& wrong) {
  const bool is_flat = grid.rows == 1;
  const int64_t count = std::ssize(wrong.numbers);
  const std::string tiles =
      is_flat ? counted(count, "block") + " of " + std::to_string(grid.width)
              : counted(count, "tile") + " of " + join(Shape{grid.height, grid.width}, " x ");
  std::vector<Index> corners;
  std::vector<std::string> places;
  for (int64_t number : std::span(wrong.numbers).first(std::min<int64_t>(count, 64))) {
    const int64_t flat =
        number / grid.across() * grid.height * grid.columns + number % grid.across() * grid.width;
    corners.push_back(evidence.part.index_in_whole(flat));
    if (places.size() < 3) places.push_back(place_text(evidence, flat));
  }
  std::string text = tiles + ", at " + join(places, ", ") + (count > 3 ? ", ..." : "") +
                     ": a race, or a wrong map of blocks?";
  if (wrong.numbers.back() - wrong.numbers.front() + 1 == count) {
    const bool is_tail = wrong.numbers.back() + 1 == std::ssize(grid.counts);
    text = is_tail ? "the last " + tiles + ", from " + places[0] + ": a last wave, or a grid too small?"
                   : tiles + " in a row, from " + places[0];
  }
  return {"tiles",
          "where",
          text + shortfall(evidence, wrong.inside, wrong.size),
          wrong.inside,
          {{"tile", is_flat ? Shape{grid.width} : Shape{grid.height, grid.width}},
           {"count", count},
           {"corners", corners}}};
}

}  // namespace

MaybeFinding find_tiles(const Evidence& evidence) {
  const std::vector<size_t> axes = evidence.long_axes();
  if (evidence.mismatches < 32 || 10 * evidence.mismatches > 9 * evidence.count ||
      axes.back() + 1 < evidence.shape.size() || !evidence.part.is_everything() ||
      !has_wrong_neighbours(evidence, axes.back())) {
    return std::nullopt;
  }
  const int64_t columns = evidence.shape.back();
  TileCounts grid{static_cast<int64_t>(evidence.count) / columns, columns, 1, 8};
  // A tile does not reach from one matrix of a batch into the next.
  const int64_t plane = axes.size() > 1 ? evidence.shape[axes[axes.size() - 2]] : 1;
  const auto can_be_taller = [&] {
    return plane == grid.rows ? 2 * grid.height <= plane : plane % (2 * grid.height) == 0;
  };
  while (static_cast<uint64_t>(grid.across() * grid.down()) > kMostTiles) {
    const bool can_be_wider = grid.width < columns;
    if (!can_be_wider && !can_be_taller()) return std::nullopt;
    (can_be_taller() && (2 * grid.height < grid.width || !can_be_wider) ? grid.height : grid.width) *= 2;
  }
  grid.counts = count_in_tiles(evidence.view(), evidence.rule, grid.height, grid.width);

  WrongTiles wrong(grid);
  if (10 * wrong.inside < 9 * evidence.mismatches) return std::nullopt;
  const auto grow = [&](int64_t tall, int64_t wide) {
    TileCounts next = grid.merged(tall, wide);
    WrongTiles fewer(next);
    if (50 * fewer.touched > 51 * wrong.touched || 50 * fewer.inside < 49 * wrong.inside) return false;
    grid = std::move(next);
    wrong = std::move(fewer);
    return true;
  };
  while (can_be_taller() && grow(2, 1)) {
  }
  // Tiles that follow each other could be of any width, and are most likely square.
  const auto is_square_run = [&] {
    return grid.height >= 16 && grid.width >= grid.height &&
           wrong.numbers.back() - wrong.numbers.front() + 1 == std::ssize(wrong.numbers);
  };
  while (grid.width < columns && !is_square_run() && grow(1, 2)) {
  }
  grid.width = std::min(grid.width, columns);

  const double nats_of_places =
      static_cast<double>(wrong.numbers.size()) * std::log(static_cast<double>(grid.counts.size()));
  const bool are_rows = grid.height == 1 && grid.width == columns;
  if (are_rows || wrong.numbers.size() < 2 || grid.height * grid.width < 16 ||
      20 * wrong.inside < 17 * wrong.size || !has_clean_edges(grid, wrong) ||
      nats_saved(evidence, wrong.inside, wrong.size) < kSureNats + nats_of_places) {
    return std::nullopt;
  }
  return describe(evidence, grid, wrong);
}

}  // namespace gpudiff
