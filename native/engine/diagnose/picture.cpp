#include "engine/diagnose/picture.hpp"

#include <algorithm>
#include <bit>

#include "engine/compare/pair.hpp"

namespace gpudiff {
namespace {

// Rows are those of the last long axis. `wraps` cuts an only axis into rows, where it would not fit in one.
Picture blank(const Selection& part, uint64_t most_rows, uint64_t most_columns, bool wraps) {
  Picture picture;
  picture.part = part;
  Canvas& canvas = picture.canvas;
  const uint64_t count = count_of(part.shape);
  for (int64_t extent : part.shape) canvas.width = extent > 1 ? extent : canvas.width;
  picture.is_wrapped = wraps && canvas.width == count;
  if (picture.is_wrapped) {
    canvas.width = std::min(count, std::bit_ceil(divide_up(count, most_rows * most_columns)) * most_columns);
  }
  canvas.height = divide_up(count, canvas.width);
  canvas.cell_width = divide_up(canvas.width, most_columns);
  canvas.cell_height = divide_up(canvas.height, most_rows);
  picture.mismatches.resize(canvas.rows() * canvas.columns());
  return picture;
}

void add_counts(Picture& picture, const Tile& tile, const PictureFold& fold) {
  const auto scratch = std::make_unique<PictureFold::Scratch>();
  picture.total += tile.fold(fold, std::as_writable_bytes(std::span(scratch.get(), 1))).count;
  for (size_t cell = 0; cell < picture.mismatches.size(); ++cell) {
    picture.mismatches[cell] += scratch->mismatches[cell];
  }
  for (size_t cell = 0; cell < picture.largest_errors.size(); ++cell) {
    picture.largest_errors[cell] =
        std::max<double>(picture.largest_errors[cell], bits_as<float>(scratch->largest[cell]));
  }
  for (const auto& stripe : scratch->histogram) {
    for (int series = 0; series < 2; ++series) {
      for (size_t bin = 0; bin < picture.histograms[series].size(); ++bin) {
        picture.histograms[series][bin] += stripe[series][bin];
      }
    }
  }
}

void add_values(Picture& picture, const Tile& tile) {
  const Canvas& canvas = picture.canvas;
  std::vector<uint64_t> flats;
  for (uint64_t row = 0; row < canvas.height; row += canvas.cell_height) {
    for (uint64_t column = 0; column < canvas.width; column += canvas.cell_width) {
      const uint64_t flat = row * canvas.width + column;
      if (flat >= tile.first() && flat - tile.first() < tile.count()) flats.push_back(flat);
    }
  }
  const auto shown = [](const Number& it) {
    return it.kind == Kind::complex ? modulus(it.re, it.im) : it.re;
  };
  for (const Sample& it : tile.samples(flats)) {
    picture.actual.push_back(shown(it.actual));
    picture.expected.push_back(shown(it.expected));
  }
}

}  // namespace

uint64_t Picture::elements_in(uint64_t row, uint64_t column) const {
  const uint64_t left = column * canvas.cell_width;
  const uint64_t width = std::min(canvas.cell_width, canvas.width - left);
  if (!is_wrapped) return width * std::min(canvas.cell_height, canvas.height - row * canvas.cell_height);
  const uint64_t count = count_of(part.shape);
  return std::min(width, count - std::min(count, row * canvas.width + left));
}

Picture draw_map(Pair& pair, const Rule& rule, const Selection& part) {
  Picture picture = blank(part, 16, 64, true);
  pair.for_each_tile([&](const Tile& tile) { add_counts(picture, tile, {rule, picture.canvas, false}); });
  return picture;
}

Picture draw_plot(Pair& pair, const Rule& rule, const Selection& part) {
  const bool is_line = std::ranges::count_if(part.shape, [](int64_t extent) { return extent > 1; }) <= 1;
  Picture picture = blank(part, PictureFold::kMostSide, is_line ? 1024 : PictureFold::kMostSide, false);
  picture.largest_errors.resize(picture.mismatches.size());
  for (auto& histogram : picture.histograms) histogram.resize(PictureFold::kBins);
  pair.for_each_tile([&](const Tile& tile) {
    add_counts(picture, tile, {rule, picture.canvas, true});
    add_values(picture, tile);
  });
  return picture;
}

}  // namespace gpudiff
