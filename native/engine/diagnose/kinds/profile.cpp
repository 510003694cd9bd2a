// Along one axis the error starts at an index, spares some slices, grows or falls.
#include <algorithm>
#include <array>

#include "engine/diagnose/errors.hpp"
#include "engine/diagnose/kinds/box_search.hpp"
#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

constexpr size_t kMostProfiles = 2;

int64_t total_of(const std::vector<Range>& ranges) {
  int64_t total = 0;
  for (const Range& range : ranges) total += range.count;
  return total;
}

// What knowing that only these slices hold mismatches saves, after naming them.
double nats_of(const Evidence& evidence, size_t axis, const std::vector<Range>& ranges) {
  const int64_t extent = evidence.shape[axis];
  double cost = 0;
  for (const Range& range : ranges) {
    const double gap = static_cast<double>(extent) / static_cast<double>(ranges.size());
    cost += ranges.size() == 1 ? nats_to_describe(range, extent) : 3 + std::log(gap) + std::log(range.count);
  }
  return nats_saved(evidence, evidence.mismatches, evidence.count / extent * total_of(ranges)) - cost;
}

std::string ranges_text(const Evidence& evidence, size_t axis, const std::vector<Range>& ranges) {
  constexpr size_t kMost = 5;
  std::vector<std::string> parts;
  for (const Range& range : std::span(ranges).first(std::min(ranges.size(), kMost))) {
    const Ends ends = ends_in_whole(evidence.part, axis, range);
    parts.push_back(range_text(ends[0], ends[1]));
  }
  const std::string rest =
      ranges.size() > kMost ? ", ... (" + with_commas(total_of(ranges)) + " in all)" : "";
  return axis_noun(evidence, axis) + (total_of(ranges) > 1 ? "s " : " ") + join(parts, ", ") + rest;
}

Finding spared_finding(const Evidence& evidence, size_t axis, const std::vector<Range>& ranges) {
  std::vector<Range> spared;
  std::vector<Ends> listed;
  int64_t next = 0;
  for (const Range& range : ranges) {
    if (range.first > next) spared.push_back({next, range.first - next});
    next = range.last() + 1;
    if (listed.size() < 256) listed.push_back(ends_in_whole(evidence.part, axis, range));
  }
  if (next < evidence.shape[axis]) spared.push_back({next, evidence.shape[axis] - next});
  const bool starts = spared.size() == 1 && spared[0].first == 0;
  std::string text = "the error is only in " + ranges_text(evidence, axis, ranges);
  if (starts) {
    text = "the error starts at " + slices_text(evidence, axis, {ranges[0].first}) + ", and spares " +
           ranges_text(evidence, axis, spared);
  } else if (2 * total_of(spared) < evidence.shape[axis]) {
    text = "the error spares " + ranges_text(evidence, axis, spared);
  }
  return {"profile",
          "where",
          text,
          evidence.mismatches,
          {{"axis", axis}, {"form", starts ? "starts" : "spares"}, {"ranges", listed}}};
}

// The errors in a thin band across an axis.
struct Band {
  Range range;
  double relative;
  double absolute;
};

// From the smaller errors to the larger. One step alone is no trend.
bool rises(std::span<const Band> bands) {
  const Band& low = bands.front();
  const Band& high = bands.back();
  if (!(high.relative > 1.8 * low.relative && high.absolute > 1.8 * low.absolute)) return false;
  // The steeper the whole, the deeper a dip on the way may be.
  const double dip = std::clamp(std::pow(low.relative / high.relative, 1.0 / 6), 0.6, 0.8);
  bool is_gradual = false;
  double peak = low.relative;
  for (size_t i = 1; i < bands.size(); ++i) {
    if (!(bands[i].relative > dip * peak)) return false;
    peak = std::max(peak, bands[i].relative);
    is_gradual |= bands[i].relative > std::max(1.25 * low.relative, high.relative / 100) &&
                  bands[i].relative < 0.9 * high.relative;
  }
  return is_gradual;
}

MaybeFinding find_trend(const Evidence& evidence, const Box& bounds, size_t axis) {
  const Range all = bounds[axis];
  const int64_t width = std::max(all.count / 128, divide_up<int64_t>(256, volume(bounds) / all.count));
  if (all.count < 8 * width) return std::nullopt;
  const auto band_at = [&](int thirty_seconds) {
    Box box = bounds;
    box[axis] = {all.first + (all.count - width) * thirty_seconds / 32, width};
    const ErrorFold fold = summing_fold(
        shape_of(box), std::max(evidence.background().largest, evidence.found.tally.max_absolute));
    const ErrorSize size = error_size(fold, measure(evidence.view(box), fold));
    return Band{box[axis], size.relative_l2().value_or(NAN), static_cast<double>(std::sqrt(size.error))};
  };
  const Band first = band_at(0);
  const Band last = band_at(32);
  const bool grows = last.relative > first.relative;
  if (!(grows ? last.relative > 1.8 * first.relative : first.relative > 1.8 * last.relative))
    return std::nullopt;
  std::array bands{first, band_at(1), band_at(4), band_at(16), band_at(28), band_at(31), last};
  if (!grows) std::ranges::reverse(bands);
  if (!rises(bands)) return std::nullopt;
  const std::string form = grows ? "grows" : "falls";
  const auto band_text = [&](const Band& band) {
    const Ends ends = ends_in_whole(evidence.part, axis, band.range);
    return percent_text(band.relative) + " at " + range_text(ends[0], ends[1]);
  };
  return Finding{"profile",
                 "where",
                 "the error " + form + " " + along_text(evidence, axis) + ": " + band_text(first) + ", " +
                     band_text(last),
                 evidence.mismatches,
                 {{"axis", axis}, {"form", form}}};
}

}  // namespace

std::vector<Finding> find_spared_slices(const Evidence& evidence) {
  if (evidence.mismatches < 8) return {};
  const Places& places = evidence.places();
  std::vector<std::pair<double, Finding>> found;
  for (size_t axis : evidence.long_axes()) {
    std::vector<Range> ranges = places.ranges[axis];
    const std::vector<Range> bounds{places.bounds[axis]};
    // Where each slice is one element, naming the slices is just listing the mismatches.
    if (evidence.mismatches < 4 * static_cast<uint64_t>(total_of(ranges)) ||
        nats_of(evidence, axis, bounds) >= nats_of(evidence, axis, ranges)) {
      ranges = bounds;
    }
    const double nats = nats_of(evidence, axis, ranges);
    if (nats >= kSureNats) found.emplace_back(nats, spared_finding(evidence, axis, ranges));
  }
  std::ranges::stable_sort(found, std::greater(), [](const auto& it) { return it.first; });
  std::vector<Finding> findings;
  for (size_t i = 0; i < std::min(found.size(), kMostProfiles); ++i) findings.push_back(found[i].second);
  return findings;
}

std::vector<Finding> find_trends(const Evidence& evidence) {
  const Box& bounds = evidence.places().bounds;
  std::vector<Finding> findings;
  if (4 * evidence.mismatches < volume(bounds) || !evidence.has_only_finite()) return findings;
  for (size_t axis : evidence.long_axes()) {
    if (findings.size() == kMostProfiles) break;
    if (MaybeFinding trend = find_trend(evidence, bounds, axis)) findings.push_back(*trend);
  }
  return findings;
}

}  // namespace gpudiff
