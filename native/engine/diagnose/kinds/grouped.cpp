// Each row, column, tile or group has a factor or an offset of its own.
#include <algorithm>
#include <bit>

#include "engine/diagnose/folds/group_fold.hpp"
#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

constexpr size_t kSeeds = 6;
constexpr int64_t kLeastGroup = 8;

// From one value of the dtype to the next, at most, as a share of the value.
double step_of(const Evidence& evidence) { return std::ldexp(1.0, evidence.rule.grid.shift - 52); }

// How well one constant fits some elements.
struct Quality {
  size_t count = 0;
  double residual = 0;  // Root mean squares.
  double error = 0;
  double size = 0;  // Of the actual values.

  bool holds(double most_residual) const {
    return count >= 2 && (count < 6 ? 24 : 6) * residual <= error && residual <= most_residual;
  }
};

// The extent of the group around one mismatch, along one axis.
struct Extent {
  int64_t size = 1;
  double residual = 0;
};

class LineAnalysis {
 public:
  LineAnalysis(const Evidence& evidence, const Sample& seed, size_t axis)
      : step_(step_of(evidence)),
        extent_(evidence.shape[axis]),
        at_(unflatten(seed.flat, evidence.shape)[axis]),
        line_(read_line(evidence, seed.flat, axis, evidence.long_axes().size() == 1 ? 8192 : 512)) {
    for (const Sample& it : line_.samples) is_wrong_.push_back(evidence.is_wrong(it));
  }

  // What noise can leave of a fit, going by the smallest group around the seed.
  double most_residual(bool is_scale) const {
    const Quality near = fit(is_scale, at_ / kLeastGroup * kLeastGroup, kLeastGroup, true);
    return near.count < 6 ? HUGE_VAL : std::max(6 * near.residual, 2 * step_ * near.size);
  }

  Extent extent(bool is_scale, double most_residual) const {
    const int64_t length = std::ssize(line_.samples);
    const Quality all = fit(is_scale, line_.first, length, true);
    if (all.holds(most_residual) && all.count >= std::min<size_t>(length, 4)) return {extent_, all.residual};
    for (int64_t size = length / 2; size > 1; --size) {
      if (!std::has_single_bit<uint64_t>(size) && (size > 256 || extent_ % size != 0)) continue;
      const int64_t first = at_ / size * size;
      const Quality inside = fit(is_scale, first, size, true);
      if (!inside.holds(most_residual) ||
          2 * inside.count <= static_cast<size_t>(std::min(size, extent_ - first)))
        continue;
      // A smooth error is nearly constant in any short window, but it has no step at the window's ends.
      const bool has_step = fit(is_scale, first - size / 2, 2 * size, false).residual > 4 * inside.residual;
      return has_step ? Extent{size, inside.residual} : Extent{};
    }
    return {};
  }

 private:
  Quality fit(bool is_scale, int64_t first, int64_t count, bool only_wrong) const {
    const auto each = [&](auto visit) {
      const int64_t end = std::min(first + count - line_.first, std::ssize(line_.samples));
      for (int64_t i = std::max<int64_t>(first - line_.first, 0); i < end; ++i) {
        const Sample& it = line_.samples[i];
        if ((is_wrong_[i] || !only_wrong) && it.actual.is_finite() && it.expected.is_finite()) visit(it);
      }
    };
    LineFit sums;
    each([&](const Sample& it) { sums.add(is_scale, it.actual, it.expected); });
    const Affine model = sums.model(is_scale, 0, 0);
    RootMeanSquare residuals;
    RootMeanSquare errors;
    RootMeanSquare sizes;
    each([&](const Sample& it) {
      residuals.add(model.residual(it));
      errors.add(distance(it.actual, it.expected));
      sizes.add(size_of(it.actual));
    });
    return {errors.count(), residuals.value(), errors.value(), sizes.value()};
  }

  const double step_;
  const int64_t extent_;
  const int64_t at_;
  const Line line_;
  std::vector<bool> is_wrong_;
};

// What the seeds agree on. Neighbouring groups may share a constant, so the smallest extent counts.
struct Grouping {
  bool is_scale;
  Shape group;
  std::vector<double> residuals = {};  // One for each seed that lies in a group.

  void add(const std::vector<LineAnalysis>& lines, const std::vector<size_t>& axes) {
    Shape seen(group.size(), 1);
    double residual = 0;
    // Constants that are all alike fit across the groups too, but not as well as within one.
    double most_residual = HUGE_VAL;
    for (const LineAnalysis& line : lines)
      most_residual = std::min(most_residual, line.most_residual(is_scale));
    for (size_t i = 0; i < axes.size(); ++i) {
      const Extent extent = lines[i].extent(is_scale, most_residual);
      seen[axes[i]] = extent.size;
      if (extent.size >= kLeastGroup) residual = std::max(residual, extent.residual);
    }
    if (std::ranges::max(seen) < kLeastGroup) return;
    std::ranges::transform(group, seen, group.begin(), std::ranges::min);
    residuals.push_back(residual);
  }
};

std::string group_text(const Evidence& evidence, const Shape& group) {
  std::vector<size_t> own;  // The axes along which the constant changes at every index.
  std::vector<size_t> split;
  std::vector<std::string> shared;
  for (size_t axis : evidence.long_axes()) {
    if (group[axis] == 1) own.push_back(axis);
    if (group[axis] > 1 && group[axis] < evidence.shape[axis]) split.push_back(axis);
    if (group[axis] == evidence.shape[axis]) shared.push_back(std::to_string(axis));
  }
  if (split.size() > 1) return "tile of " + join(group, " x ");
  if (split.empty()) {
    if (own.size() == 1) return axis_noun(evidence, own[0]);
    return shared.size() == 1 ? "line along axis " + shared[0] : "slice over axes " + join(shared, ", ");
  }
  const std::string size = std::to_string(group[split[0]]);
  if (own.empty()) return "group of " + size + " " + axis_noun(evidence, split[0]) + "s";
  if (evidence.shape.size() == 2) return "group of " + size + " in a " + axis_noun(evidence, own[0]);
  return "group of " + join(group, " x ");
}

// The bounds of the mismatches along an axis, less any strays that lie far from the rest.
Range main_range(const Evidence& evidence, size_t axis) {
  const Places& places = evidence.places();
  int64_t first = INT64_MAX;
  int64_t last = 0;
  for (const Sample& it : evidence.few(64)) {
    const int64_t index = unflatten(it.flat, evidence.shape)[axis];
    const auto range = std::ranges::lower_bound(places.ranges[axis], index, {}, &Range::last);
    if (range == places.ranges[axis].end()) return places.bounds[axis];
    first = std::min(first, range->first);
    last = std::max(last, range->last());
  }
  const Range most{first, last - first + 1};
  return 4 * most.count < 3 * places.bounds[axis].count ? most : places.bounds[axis];
}

MaybeFinding check(const Evidence& evidence, const Grouping& grouping) {
  // Only the groups that hold a mismatch, so that a column is fitted where it is wrong.
  Box box = evidence.places().bounds;
  Shape group = grouping.group;
  for (size_t axis = 0; axis < box.size(); ++axis) {
    const int64_t size = group[axis];
    if (size == evidence.shape[axis]) {
      box[axis] = main_range(evidence, axis);
      group[axis] = box[axis].count;
      continue;
    }
    if (size > 1 && evidence.part.shape[axis] < evidence.part.whole[axis]) return std::nullopt;
    const int64_t end = std::min(box[axis].last() / size + 1, evidence.shape[axis] / size) * size;
    box[axis] = {box[axis].first / size * size, end - box[axis].first / size * size};
  }
  if (std::ranges::max(group) < kLeastGroup || volume(box) < 2 * count_of(group)) return std::nullopt;

  const double noise = std::max(8 * quantile(grouping.residuals, 0.7), evidence.typical_error() / 64);
  const GroupFold fold{{count_of(group)},
                       evidence.rule,
                       grouping.is_scale,
                       2 * step_of(evidence),
                       std::min(noise, evidence.typical_error() / 3)};
  const GroupFold::State fitted = evidence
                                      .view(in_groups(part_of(evidence.actual, box), group),
                                            in_groups(part_of(evidence.expected, box), group))
                                      .fold(fold);
  if (fitted.agreeing < 24 || 10 * fitted.agreeing < 9 * evidence.mismatches) return std::nullopt;

  int digits = 3;
  while (digits < 8 && short_number(fitted.lowest, digits - 1) == short_number(fitted.highest, digits - 1))
    ++digits;
  const std::string constant = grouping.is_scale ? "factor" : "offset";
  const std::string text =
      how_many(fitted.agreeing, evidence.mismatches) + " are off by one " + constant + " for each " +
      group_text(evidence, grouping.group) + ", from " + short_number(fitted.lowest, digits) + " to " +
      short_number(fitted.highest, digits) +
      (grouping.is_scale ? ": a wrong scale or normalisation?" : ": a lost bias, mean or carry?");
  return Finding{"grouped",
                 "what",
                 text,
                 fitted.agreeing,
                 {{"by", constant},
                  {"group", grouping.group},
                  {"lowest", rounded_to_digits(fitted.lowest)},
                  {"highest", rounded_to_digits(fitted.highest)}}};
}

}  // namespace

MaybeFinding find_grouped(const Evidence& evidence) {
  if (evidence.mismatches < 24 || distinct_expected(evidence.few(32)) < 4) return std::nullopt;
  // Larger errors show their constant more clearly.
  std::vector<Sample> seeds = evidence.few(2 * kSeeds);
  std::erase_if(seeds, [](const Sample& it) { return !it.actual.is_finite() || !it.expected.is_finite(); });
  std::ranges::stable_sort(seeds, std::greater(),
                           [](const Sample& it) { return distance(it.actual, it.expected); });
  seeds.resize(std::min(seeds.size(), kSeeds));

  const std::vector<size_t> axes = evidence.long_axes();
  std::vector<Grouping> groupings{{true, evidence.shape}, {false, evidence.shape}};
  for (size_t done = 0; done < seeds.size() && !groupings.empty(); ++done) {
    std::vector<LineAnalysis> lines;
    for (size_t axis : axes) lines.emplace_back(evidence, seeds[done], axis);
    for (Grouping& grouping : groupings) grouping.add(lines, axes);
    std::erase_if(groupings, [&](const Grouping& it) { return it.residuals.size() < done; });
  }
  std::erase_if(groupings, [](const Grouping& it) { return it.residuals.empty(); });
  std::ranges::stable_sort(groupings, {}, [](const Grouping& it) { return median(it.residuals); });
  for (const Grouping& grouping : groupings) {
    if (MaybeFinding finding = check(evidence, grouping)) return finding;
  }
  return std::nullopt;
}

}  // namespace gpudiff
