#include "engine/diagnose/evidence.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace gpudiff {
namespace {

double nats(uint64_t chosen, uint64_t total) {
  if (chosen == 0 || chosen >= total) return 0;
  const double share = static_cast<double>(chosen) / static_cast<double>(total);
  return -static_cast<double>(chosen) * std::log(share) -
         static_cast<double>(total - chosen) * std::log1p(-share);
}

// A thin part from the middle of the box, which keeps its whole length along one axis.
Box beam(Box box, size_t axis) {
  constexpr uint64_t kCrossSection = 64;
  const Range along = std::exchange(box[axis], Range{});
  while (volume(box) > kCrossSection) {
    Range& widest = *std::ranges::max_element(box, {}, &Range::count);
    widest = {widest.first + widest.count / 4, widest.count / 2};
  }
  box[axis] = along;
  return box;
}

}  // namespace

Evidence::Evidence(const Pair& pair, const Tolerances& asked, const Rule& rule, const Selection& part,
                   const Scan& found)
    : asked(asked),
      rule(rule),
      part(part),
      found(found),
      actual(pair.actual().layout),
      expected(pair.expected().layout),
      shape(actual.shape),
      count(actual.count()),
      mismatches(found.tally.mismatches),
      sample(found.spread),
      pair_(pair) {
  std::vector<double> errors;
  for (const Sample& it : few(64)) {
    if (it.actual.is_finite() && it.expected.is_finite()) errors.push_back(distance(it.actual, it.expected));
  }
  typical_error_ = median(errors);
}

Evidence::Evidence(const Evidence& all, const Rule& rule, const Scan& found)
    : Evidence(all.pair_, all.asked, rule, all.part, found) {
  background_ = all.background_;
}

const Background& Evidence::background() const {
  if (!background_) background_ = std::make_shared<Background>(read_background(view(), found));
  return *background_;
}

const Places& Evidence::places() const {
  if (places_) return *places_;
  if (mismatches == count) return places_.emplace(everywhere(shape));
  if (has_all()) return places_.emplace(places_of(sample, shape));
  // The sample begins with the first mismatch and ends with the last, which bound the outermost axis.
  const std::vector<size_t> axes = long_axes();
  Box slab = box_of(shape);
  const int64_t first = unflatten(sample.front().flat, shape)[axes[0]];
  slab[axes[0]] = {first, unflatten(sample.back().flat, shape)[axes[0]] - first + 1};
  Places places = everywhere(shape_of(slab));
  const auto is_hit_throughout = [&](size_t axis) {
    const std::optional<Places> hit = find_places(view(beam(slab, axis)), rule);
    return hit && hit->ranges[axis][0].count == slab[axis].count;
  };
  const bool is_dense = volume(slab) >= 1 << 20 && 2 * mismatches > volume(slab);
  if (axes.size() > 1 && !(is_dense && std::ranges::all_of(axes, is_hit_throughout))) {
    // A program that still runs may have mended the data since it was compared.
    places = find_places(view(slab), rule).value_or(places);
  }
  places.bounds[axes[0]].first += first;
  for (Range& range : places.ranges[axes[0]]) range.first += first;
  return places_.emplace(std::move(places));
}

std::vector<Sample> Evidence::few(size_t most) const {
  std::vector<Sample> picked(std::min(most, sample.size()));
  for (size_t i = 0; i < picked.size(); ++i) {
    picked[i] = sample[(2 * i + 1) * sample.size() / (2 * picked.size())];
  }
  return picked;
}

std::vector<size_t> Evidence::long_axes() const {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

Rule Evidence::rule_with(double rtol, double atol) const {
  return make_rule({rtol, atol, std::nullopt, false, rule.nan_differs}, actual.dtype, expected.dtype);
}

Pair Evidence::view(const Layout& of_actual, const Layout& of_expected) const {
  const bool is_slow = pair_.actual().memory->is_slow() || pair_.expected().memory->is_slow();
  if (is_slow && !pair_.is_whole()) throw TooSlow();
  return pair_.viewed_as(of_actual, of_expected);
}

uint64_t Evidence::mismatches_in(const Box& box) const {
  if (!has_all()) return count_mismatches(view(box), rule);
  const auto is_inside = [&](const Sample& it) { return holds(box, unflatten(it.flat, shape)); };
  return std::ranges::count_if(sample, is_inside);
}

CensusFold::State Evidence::census(const CensusFold& fold) const {
  return has_all() ? poll(fold) : view().fold(fold);
}

CensusFold::State Evidence::poll(const CensusFold& fold) const {
  CensusFold::State state;
  for (const Sample& it : sample) fold.add(state, it, nullptr);
  return state;
}

std::vector<Sample> read_all(Pair view) {
  std::vector<Sample> all;
  view.for_each_tile([&](const Tile& tile) {
    std::vector<uint64_t> flats(tile.count());
    std::iota(flats.begin(), flats.end(), tile.first());
    const std::vector<Sample> samples = tile.samples(flats);
    all.insert(all.end(), samples.begin(), samples.end());
  });
  return all;
}

uint64_t count_mismatches(Pair view, const Rule& rule) {
  uint64_t count = 0;
  view.for_each_tile([&](const Tile& tile) { count += tile.tally(rule, 0).tally.mismatches; });
  return count;
}

Line read_line(const Evidence& evidence, uint64_t flat, size_t axis, int64_t most) {
  Box box = box_at(unflatten(flat, evidence.shape));
  const int64_t count = std::min(most, evidence.shape[axis]);
  box[axis] = {std::clamp<int64_t>(box[axis].first - count / 2, 0, evidence.shape[axis] - count), count};
  return {box[axis].first, read_all(evidence.view(box))};
}

size_t distinct_expected(std::span<const Sample> samples) {
  std::set<std::tuple<double, double, Wide>> values;
  for (const Sample& it : samples) {
    if (!it.expected.is_nan()) values.emplace(it.expected.re, it.expected.im, it.expected.whole);
  }
  return values.size();
}

bool is_convincing(uint64_t agreeing, uint64_t mismatches, uint64_t least) {
  return agreeing == mismatches ? agreeing >= least : agreeing >= 24 && 4 * agreeing >= 3 * mismatches;
}

double nats_saved(const Evidence& evidence, uint64_t inside, uint64_t size) {
  return nats(evidence.mismatches, evidence.count) - nats(inside, size) -
         nats(evidence.mismatches - inside, evidence.count - size);
}

}  // namespace gpudiff
