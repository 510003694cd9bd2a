#include "engine/diagnose/background.hpp"

#include <algorithm>

namespace gpudiff {
namespace {

constexpr uint64_t kRuns = 256;
constexpr size_t kEnoughPoints = 512;

// `indices` ascend.
std::vector<Stretch> read_runs(Pair& pair, const RunShape& shape, const std::vector<uint64_t>& indices) {
  std::vector<Stretch> stretches(indices.size());
  pair.for_each_tile([&](const Tile& tile) {
    std::vector<uint64_t> flats;
    std::vector<size_t> owners;
    for (size_t i = 0; i < indices.size(); ++i) {
      const Run run = shape.run(indices[i]);
      const uint64_t end = std::min(run.first + run.count, tile.first() + tile.count());
      for (uint64_t flat = std::max(run.first, tile.first()); flat < end; ++flat) flats.push_back(flat);
      owners.resize(flats.size(), i);
      stretches[i].points.reserve(run.count);
    }
    size_t next = 0;
    for (const Sample& it : tile.samples(flats)) {
      const Point point{it.actual.re, it.expected.re, size_of(it.expected), distance(it.actual, it.expected),
                        it.flat};
      const bool counts = it.actual.is_finite() && it.expected.is_finite() && point.size + point.error > 0 &&
                          std::isfinite(point.size + point.error);
      if (counts) stretches[owners[next]].points.push_back(point);
      ++next;
    }
  });
  return stretches;
}

size_t count_points(const std::vector<Stretch>& stretches) {
  size_t count = 0;
  for (const Stretch& stretch : stretches) count += stretch.points.size();
  return count;
}

// The runs that hold the sample's mismatches, but for those among `known`.
std::vector<uint64_t> runs_around(const Scan& found, const RunShape& shape,
                                  const std::vector<uint64_t>& known) {
  std::vector<uint64_t> indices;
  const size_t picks = std::min<size_t>(found.spread.size(), kRuns);
  for (size_t i = 0; i < picks; ++i) {
    const uint64_t flat = found.spread[i * found.spread.size() / picks].flat;
    const uint64_t index = flat / shape.width * shape.per_row() +
                           std::min(flat % shape.width / shape.length, shape.per_row() - 1);
    if (!std::ranges::binary_search(known, index)) indices.push_back(index);
  }
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

double mask_size_of(const std::vector<Stretch>& stretches, const Scan& found) {
  double largest = 0;
  size_t differing = 0;
  for (const Stretch& stretch : stretches) {
    for (const Point& point : stretch.points) {
      if (point.error == 0) continue;
      largest = std::max(largest, point.size);
      ++differing;
    }
  }
  for (const Sample& it : found.spread) {
    if (it.expected.is_finite()) largest = std::max(largest, size_of(it.expected));
  }
  // The few that differ may well be the smallest values.
  return largest == 0 ? HUGE_VAL : largest * (differing < 64 ? 0x1p24 : 0x1p8);
}

}  // namespace

Background read_background(Pair pair, const Scan& found) {
  Background background;
  background.runs = runs_for(pair.actual().layout.shape);
  const uint64_t total = background.runs.count(pair.actual().layout.count());
  std::vector<uint64_t> indices(std::min(total, kRuns));
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = scattered_pick(i, indices.size(), total);
  std::vector<Stretch>& stretches = background.stretches;
  stretches = read_runs(pair, background.runs, indices);
  if (total > kRuns && count_points(stretches) < kEnoughPoints) {
    // A sparse array has its values where its mismatches are.
    std::ranges::move(read_runs(pair, background.runs, runs_around(found, background.runs, indices)),
                      std::back_inserter(stretches));
  }

  background.mask_size = mask_size_of(stretches, found);
  std::vector<double> scales;
  for (Stretch& stretch : stretches) {
    for (const Point& point : stretch.points) background.largest = std::max(background.largest, point.size);
    std::erase_if(stretch.points,
                  [&](const Point& it) { return it.error == 0 && it.size > background.mask_size; });
    RootMeanSquare sizes;
    RootMeanSquare errors;
    for (const Point& point : stretch.points) {
      sizes.add(point.size);
      errors.add(point.error);
    }
    stretch.scale = sizes.value();
    stretch.error = errors.value();
    if (stretch.scale > 0) scales.push_back(stretch.scale);
  }
  std::erase_if(stretches, [](const Stretch& it) { return it.points.empty(); });
  background.points = count_points(stretches);
  background.typical_scale = median(scales);
  return background;
}

RunShape runs_for(const Shape& shape) {
  RunShape runs;
  for (size_t axis = shape.size(); axis-- > 0 && runs.width < runs.length / 2;) runs.width *= shape[axis];
  return runs;
}

double size_of(const Number& number) { return modulus(number.re, number.im); }

double quantile(std::vector<double> values, double share) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return 0;
  const auto rank = static_cast<ptrdiff_t>(share * static_cast<double>(values.size()));
  const auto at = values.begin() + std::min(rank, std::ssize(values) - 1);
  std::ranges::nth_element(values, at);
  return *at;
}

double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

}  // namespace gpudiff
