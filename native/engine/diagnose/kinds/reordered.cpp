// Every group along an axis holds the expected values in one fixed other order, or neighbours changed places.
#include <algorithm>
#include <numeric>
#include <set>

#include "engine/diagnose/folds/order_fold.hpp"
#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/kinds/rereading.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

constexpr int64_t kUnknown = -1;

// Counts what still differs in the groups of an axis, each as a row.
uint64_t left_by(const Evidence& evidence, size_t axis, int64_t group, OrderFold fold) {
  Shape groups(evidence.shape.size(), 1);
  groups[axis] = group;
  fold.runs.width = group;
  return evidence.view(in_groups(evidence.actual, groups), in_groups(evidence.expected, groups))
      .fold(fold)
      .left;
}

// Guesses from a few aligned windows along one axis where each place's value came from.
class OrderSearch {
 public:
  OrderSearch(const Evidence& evidence, size_t axis) : evidence_(evidence), axis_(axis) {
    const int64_t extent = evidence.shape[axis];
    width_ = extent <= OrderFold::kMostPlaces
                 ? extent
                 : std::gcd(extent, extent % 3 == 0 ? 768 : OrderFold::kMostPlaces);
    const int64_t stride = dense_strides(evidence.shape, 1)[axis];
    std::set<uint64_t> starts;
    for (const Sample& it : evidence.few(std::clamp<int64_t>(2048 / width_, 6, 48))) {
      starts.insert(it.flat - it.flat / stride % width_ * stride);
    }
    for (uint64_t start : starts) {
      Box window = box_at(unflatten(start, evidence.shape));
      window[axis].count = width_;
      lines_.push_back(read_all(evidence.view(window)));
      // One line is enough to see that its values are not the expected ones.
      if (lines_.size() == 1 && !holds_expected_values(lines_[0])) return;
    }
    is_hopeful_ = width_ > 1;
  }

  // The order within the shortest group that the windows bear out.
  std::optional<std::pair<Index, Agreement>> run() const {
    Index sources;
    for (int64_t place = 0, highest = 0, moved = 0; is_hopeful_ && place < width_; ++place) {
      sources.push_back(source_of(place));
      if (sources.back() == kUnknown) break;
      highest = std::max(highest, sources.back());
      moved += sources.back() != place ? 1 : 0;
      if (moved == 0 || highest > place || width_ % (place + 1) != 0) continue;
      if (const auto agreement = guess_agreement(evidence_, evidence_.rule, reordered(sources))) {
        return std::pair(sources, *agreement);
      }
    }
    return std::nullopt;
  }

 private:
  bool holds_expected_values(const std::vector<Sample>& line) const {
    int tried = 0;
    int found = 0;
    for (size_t i = 0; i < line.size() && tried < 16; ++i) {
      const Sample& it = line[i];
      if (!evidence_.is_wrong(it)) continue;
      ++tried;
      const double near = evidence_.typical_error() / 32;
      found += std::ranges::any_of(
          line, [&](const Sample& other) { return distance(it.actual, other.expected) <= near; });
    }
    return 2 * found >= tried || line.size() <= 4;
  }

  // Stops once it is past `most`.
  double misfit(int64_t place, int64_t source, double most) const {
    double sum = 0;
    for (size_t i = 0; i < lines_.size() && sum <= most; ++i) {
      const Item item{lines_[i][place].actual, lines_[i][source].expected, 0};
      if (!evidence_.is_wrong(item)) continue;
      const double error = distance(item.actual, item.expected);
      sum += std::isfinite(error) ? error : evidence_.typical_error();
    }
    return sum;
  }

  int64_t source_of(int64_t place) const {
    const double own = misfit(place, place, HUGE_VAL);
    if (own <= evidence_.typical_error() * static_cast<double>(lines_.size()) / 32) return place;
    double best = own / 16;
    int64_t found = kUnknown;
    // The nearest first, since it wins a tie.
    for (int64_t away = 1; away < width_ && best > 0; ++away) {
      for (int64_t source : {place - away, place + away}) {
        if (source < 0 || source >= width_) continue;
        if (const double sum = misfit(place, source, best); sum < best)
          std::tie(best, found) = std::pair(sum, source);
      }
    }
    return found;
  }

  // The elements that were wrong or have moved, each beside its source.
  std::vector<Sample> reordered(const Index& sources) const {
    std::vector<Sample> now;
    for (const std::vector<Sample>& line : lines_) {
      for (size_t place = 0; place < line.size(); ++place) {
        const size_t source = place - place % sources.size() + sources[place % sources.size()];
        if (source == place && !evidence_.is_wrong(line[place])) continue;
        now.emplace_back(line[place]).expected = line[source].expected;
      }
    }
    return now;
  }

  const Evidence& evidence_;
  const size_t axis_;
  int64_t width_;
  std::vector<std::vector<Sample>> lines_;
  bool is_hopeful_ = false;
};

std::string list_text(const Index& indices) {
  constexpr ptrdiff_t kMost = 8;
  const Index first(indices.begin(), indices.begin() + std::min(std::ssize(indices), kMost));
  return join(first, ", ") + (std::ssize(indices) > kMost ? ", ..." : "");
}

Finding describe(const Evidence& evidence, size_t axis, const Index& sources, const Agreement& agreement) {
  const int64_t group = std::ssize(sources);
  const bool is_whole = group == evidence.shape[axis];
  const auto named = [&](int64_t place) { return is_whole ? evidence.part.in_whole(axis, place) : place; };
  Index order;
  Index moved;
  Index origins;
  for (int64_t place = 0; place < group; ++place) {
    order.push_back(named(sources[place]));
    if (sources[place] == place) continue;
    moved.push_back(named(place));
    origins.push_back(order.back());
  }
  const bool is_permutation = std::ssize(std::set(sources.begin(), sources.end())) == group;
  const std::string slices = axis_noun(evidence, axis) + "s";
  const std::string lead = is_whole ? "" : "in every group of " + std::to_string(group) + " " + slices + ", ";
  const std::string subject = is_whole ? slices : "places";
  std::string claim = subject + " " + list_text(moved) + " hold what is expected at " + list_text(origins);
  if (moved.size() == 1) {
    claim = subject.substr(0, subject.size() - 1) + " " + list_text(moved) + " holds what is expected at " +
            list_text(origins);
  } else if (is_permutation && moved.size() == 2) {
    claim = subject + " " + join(moved, " and ") + " are swapped";
  } else if (is_permutation && std::ranges::is_sorted(sources, std::greater())) {
    claim = "the " + subject + " are in reverse order";
  }
  const char* cause = is_permutation ? ": another layout or packing?" : ": a wrong index or stride?";
  return {is_permutation ? "reordered" : "copied",
          "what",
          lead + claim + agreement.caveats + cause,
          evidence.mismatches - agreement.left,
          {{"axis", axis}, {"group", group}, {"order", order}, {"side", "expected"}}};
}

MaybeFinding find_fixed_order(const Evidence& evidence, size_t axis) {
  auto guess = OrderSearch(evidence, axis).run();
  if (!guess) return std::nullopt;
  auto& [sources, agreement] = *guess;
  const int64_t group = std::ssize(sources);
  const bool is_cut = evidence.part.shape[axis] < evidence.part.whole[axis];
  // An order is fixed only if it is seen several times.
  if (evidence.count / group < 4 || (is_cut && group < evidence.shape[axis])) return std::nullopt;
  OrderFold fold{{}, agreement.rule};
  std::ranges::copy(sources, fold.sources);
  if (!settle(evidence, agreement, left_by(evidence, axis, group, fold))) return std::nullopt;
  return describe(evidence, axis, sources, agreement);
}

MaybeFinding find_swapped_neighbours(const Evidence& evidence, size_t axis) {
  // Among few distinct values, neighbours look swapped by chance.
  const std::vector<Sample> seeds = evidence.few(8);
  if (distinct_expected(seeds) < std::min<size_t>(seeds.size(), 4) || size_of(evidence.actual.dtype) == 1)
    return std::nullopt;
  int misses = 0;
  for (const Sample& seed : seeds) {
    const auto is_partner = [&](const Sample& it) {
      return !evidence.is_wrong({seed.actual, it.expected, 0}) &&
             !evidence.is_wrong({it.actual, seed.expected, 0});
    };
    if (std::ranges::none_of(read_line(evidence, seed.flat, axis, 3).samples, is_partner) && ++misses > 1)
      return std::nullopt;
  }
  Agreement agreement{evidence.rule, 0, ""};
  const uint64_t left = left_by(evidence, axis, evidence.shape[axis], {{}, evidence.rule, true});
  if (!settle(evidence, agreement, left)) return std::nullopt;
  return Finding{"reordered",
                 "what",
                 "neighbouring " + axis_noun(evidence, axis) + "s changed places here and there" +
                     agreement.caveats + ": ties in a sort or top-k?",
                 evidence.mismatches - left,
                 {{"axis", axis}, {"neighbours", true}}};
}

}  // namespace

MaybeFinding find_reordered(const Evidence& evidence) {
  const std::vector<size_t> axes = evidence.long_axes();
  if (axes.empty() || evidence.mismatches < 2) return std::nullopt;
  if (evidence.mismatches >= 8 && distinct_expected(evidence.few(64)) >= 4) {
    for (size_t i = axes.size(); i-- > 0;) {
      if (MaybeFinding finding = find_fixed_order(evidence, axes[i])) return finding;
    }
  }
  return evidence.shape[axes.back()] > 3 ? find_swapped_neighbours(evidence, axes.back()) : std::nullopt;
}

}  // namespace gpudiff
