// The mismatches repeat: in flat order, or along some axes.
#include <algorithm>
#include <numeric>

#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

constexpr uint64_t kLeastRepeats = 4;
constexpr int64_t kLine = 1 << 14;

// Ascending positions, with none left out between the first and the last.
using Marks = std::vector<uint64_t>;

// The remainders that most repeats have a mark at.
std::vector<Cycle::Run> usual_runs(const Marks& marks, uint64_t period, uint64_t repeats) {
  Marks places;
  for (uint64_t mark : marks) {
    if (mark - marks[0] < period * repeats) places.push_back(mark % period);
  }
  std::ranges::sort(places);
  std::vector<Cycle::Run> runs;
  for (auto at = places.begin(), end = at; at != places.end(); at = end) {
    end = std::upper_bound(at, places.end(), *at);
    if (2 * static_cast<uint64_t>(end - at) <= repeats) continue;
    if (runs.empty() || runs.back().last + 1 != *at) runs.push_back({*at, *at});
    runs.back().last = *at;
  }
  return runs;
}

uint64_t places_of(const Cycle& cycle, uint64_t below) {
  uint64_t count = 0;
  for (const Cycle::Run& run : std::span(cycle.runs, cycle.run_count)) {
    count += std::min(run.last + 1, below) - std::min(run.first, below);
  }
  return count;
}

uint64_t size_along(const Cycle& cycle) {
  return cycle.extent / cycle.period * places_of(cycle, cycle.period) +
         places_of(cycle, cycle.extent % cycle.period);
}

// These repeat where the marks do, and are few even where nearly everything is marked.
Marks run_starts(const Marks& marks) {
  Marks starts;
  for (size_t i = 0; i < marks.size(); ++i) {
    if (i == 0 || marks[i - 1] + 1 != marks[i]) starts.push_back(marks[i]);
  }
  return starts;
}

// The distances between the first runs that most other runs also keep.
Marks likely_periods(const Marks& marks) {
  const Marks starts = run_starts(marks);
  Marks periods;
  for (size_t from = 0; from < 3; ++from) {
    for (size_t to = from + 1; to < std::min(starts.size(), from + 8); ++to) {
      periods.push_back(starts[to] - starts[from]);
    }
  }
  std::ranges::sort(periods);
  periods.erase(std::unique(periods.begin(), periods.end()), periods.end());
  std::erase_if(periods, [&](uint64_t period) {
    size_t tried = 0;
    size_t kept = 0;
    for (; tried < std::min<size_t>(starts.size(), 64) && starts[tried] + period <= starts.back(); ++tried) {
      kept += std::ranges::binary_search(starts, starts[tried] + period) ? 1 : 0;
    }
    return 2 * kept <= tried;
  });
  return periods;
}

std::optional<Cycle> find_cycle(const Marks& marks, uint64_t extent) {
  if (marks.empty()) return std::nullopt;
  for (uint64_t period : likely_periods(marks)) {
    const uint64_t repeats = (marks.back() - marks[0] + 1) / period;
    if (repeats + 2 < kLeastRepeats || extent / period < kLeastRepeats) continue;
    const std::vector<Cycle::Run> runs = usual_runs(marks, period, repeats);
    if (runs.empty() || runs.size() > Cycle::kMostRuns) continue;
    Cycle cycle{1, extent, period, static_cast<int>(runs.size())};
    std::ranges::copy(runs, cycle.runs);
    const uint64_t hit = std::ranges::count_if(marks, [&](uint64_t mark) { return cycle.holds(mark); });
    if (places_of(cycle, period) < period && 10 * hit >= 8 * marks.size()) return cycle;
  }
  return std::nullopt;
}

struct Pattern {
  std::vector<Cycle> cycles;
  std::vector<size_t> axes;  // Empty for one cycle of flat indices.
  bool is_union = false;     // An element is on any of the cycles, as on the seams of tiles. Else on all.
};

Marks marks_along(const Evidence& evidence, Box line, size_t axis) {
  line[axis] = {0, std::min(evidence.shape[axis], kLine)};
  Marks marks;
  evidence.view(line).for_each_tile([&](const Tile& tile) {
    const Marks found = tile.mismatches(evidence.rule, tile.tally(evidence.rule, kLine).dirty, kLine);
    marks.insert(marks.end(), found.begin(), found.end());
  });
  return marks;
}

// From the lines through one mismatch. Each is wrong throughout, or repeats.
std::optional<Pattern> pattern_of_axes(const Evidence& evidence) {
  Pattern pattern;
  for (size_t axis : evidence.long_axes()) {
    Index at = unflatten(evidence.few(1)[0].flat, evidence.shape);
    const Marks marks = marks_along(evidence, box_at(at), axis);
    std::optional<Cycle> cycle = find_cycle(marks, evidence.shape[axis]);
    if (!cycle && 2 * std::ssize(marks) < std::min(evidence.shape[axis], kLine)) return std::nullopt;
    // A line that runs along one seam hides those that cross it.
    for (int moves = 0; moves < 2 && !cycle; ++moves) {
      for (size_t other = 0; other < at.size(); ++other) {
        at[other] = (at[other] + 1 + moves) % evidence.shape[other];
      }
      cycle = find_cycle(marks_along(evidence, box_at(at), axis), evidence.shape[axis]);
    }
    if (!cycle) continue;
    cycle->stride = dense_strides(evidence.shape, 1)[axis];
    pattern.cycles.push_back(*cycle);
    pattern.axes.push_back(axis);
  }
  if (pattern.cycles.empty() || pattern.cycles.size() > CensusFold::kMostCycles) return std::nullopt;
  return pattern;
}

// The period and the runs of remainders, in the whole array's indices.
std::pair<int64_t, std::vector<Index>> in_whole(const Cycle& cycle, int64_t start, int64_t step) {
  const auto period = static_cast<int64_t>(cycle.period) * step;
  Index places;
  for (const Cycle::Run& run : std::span(cycle.runs, cycle.run_count)) {
    for (uint64_t place = run.first; place <= run.last; ++place) {
      places.push_back((start + static_cast<int64_t>(place) * step) % period);
    }
  }
  std::ranges::sort(places);
  std::vector<Index> runs;
  for (int64_t place : places) {
    if (runs.empty() || runs.back()[1] + 1 != place) runs.push_back({place, place});
    runs.back()[1] = place;
  }
  return {period, runs};
}

std::string hint(const Evidence& evidence, const Pattern& pattern, int64_t period) {
  if (pattern.is_union) return "the seams of tiles; a missing halo?";
  if (pattern.cycles.size() > 1) return "the same place in each tile";
  if (pattern.axes.empty() && period == evidence.part.whole.back() + 1) {
    const bool is_diagonal = places_of(pattern.cycles[0], period) <= 1;
    return is_diagonal ? "a diagonal" : "all but a diagonal; a transposed input?";
  }
  const bool is_across = pattern.axes.empty() || pattern.axes[0] == evidence.long_axes().back();
  if (is_across && period == 32) return "the same lanes of each warp?";
  return period % 16 == 0 ? "the same place in each block or tile?" : "a wrong stride?";
}

Finding describe(const Evidence& evidence, const Pattern& pattern) {
  std::vector<std::string> parts;
  Index periods;
  std::vector<std::vector<Index>> remainders;
  for (size_t i = 0; i < pattern.cycles.size(); ++i) {
    const bool is_flat = pattern.axes.empty();
    const size_t axis = is_flat ? 0 : pattern.axes[i];
    const auto [period, runs] =
        is_flat ? in_whole(pattern.cycles[i], flat_in_whole(evidence, 0), 1)
                : in_whole(pattern.cycles[i], evidence.part.start[axis], evidence.part.step[axis]);
    std::vector<std::string> texts;
    for (const Index& run : runs) {
      if (texts.size() < Cycle::kMostRuns) texts.push_back(range_text(run[0], run[1]));
    }
    if (texts.size() < runs.size()) texts.emplace_back("...");
    const std::string noun = is_flat ? "element" : axis_noun(evidence, axis);
    const bool is_one = runs.size() == 1 && runs[0][0] == runs[0][1];
    parts.push_back(noun + (is_one ? " " : "s ") + join(texts, ", ") + " of every " + std::to_string(period) +
                    (is_flat && evidence.long_axes().size() > 1 ? " in flat order" : ""));
    periods.push_back(period);
    remainders.push_back(runs);
  }
  Finding finding{"periodic", "where", join(parts, pattern.is_union ? ", and also " : ", "), 0, {}};
  finding.text += ": " + hint(evidence, pattern, periods[0]);
  finding.details = {
      {"axes", pattern.axes}, {"periods", periods}, {"remainders", remainders}, {"union", pattern.is_union}};
  return finding;
}

MaybeFinding check(const Evidence& evidence, const Pattern& pattern) {
  CensusFold fold{evidence.rule, CensusFold::Question::cycles};
  uint64_t size = evidence.count;
  double description_nats = 0;
  for (const Cycle& cycle : pattern.cycles) {
    fold.cycles[fold.cycle_count++] = cycle;
    size = size / cycle.extent * (pattern.is_union ? cycle.extent - size_along(cycle) : size_along(cycle));
    description_nats += (1 + 2 * cycle.run_count) * std::log(static_cast<double>(cycle.period));
  }
  if (pattern.is_union) size = evidence.count - size;
  fold.on_any_cycle = pattern.is_union;
  if (10 * evidence.mismatches < 8 * size || 3 * evidence.poll(fold).agreeing < 2 * evidence.sample.size()) {
    return std::nullopt;
  }
  const uint64_t inside = evidence.census(fold).agreeing;
  const bool stands_out =
      10 * inside >= 9 * size && 4 * (evidence.mismatches - inside) < evidence.count - size;
  if (!stands_out || nats_saved(evidence, inside, size) < description_nats + kSureNats) return std::nullopt;
  Finding finding = describe(evidence, pattern);
  finding.text += shortfall(evidence, inside, size);
  finding.explained = inside;
  return finding;
}

}  // namespace

MaybeFinding find_periodic(const Evidence& evidence) {
  if (evidence.mismatches < kLeastRepeats || evidence.mismatches == evidence.count) return std::nullopt;
  const std::vector<size_t> axes = evidence.long_axes();
  const std::optional<Cycle> flat = find_cycle(evidence.found.leading, evidence.count);
  if (axes.size() == 1) return flat ? check(evidence, {{*flat}, axes}) : std::nullopt;
  // The flat indices of a slice with gaps mean nothing in the whole.
  const bool is_gapless = static_cast<uint64_t>(flat_in_whole(evidence, evidence.count - 1) -
                                                flat_in_whole(evidence, 0)) == evidence.count - 1;
  const bool has_flat = flat && is_gapless;
  const uint64_t width = evidence.shape[axes.back()];
  const bool flat_is_simpler = has_flat && width % flat->period != 0 && flat->period % width != 0;
  MaybeFinding finding;
  if (flat_is_simpler) finding = check(evidence, {{*flat}, {}});
  if (!finding) {
    if (const std::optional<Pattern> pattern = pattern_of_axes(evidence)) {
      finding = check(evidence, *pattern);
      if (!finding && pattern->cycles.size() > 1) {
        finding = check(evidence, {pattern->cycles, pattern->axes, true});
      }
    }
  }
  if (!finding && has_flat && !flat_is_simpler) finding = check(evidence, {{*flat}, {}});
  return finding;
}

}  // namespace gpudiff
