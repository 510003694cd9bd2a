// actual[i] is expected[i - shift]: along one axis, diagonally, or in flat order.
#include <algorithm>
#include <map>
#include <numeric>

#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/kinds/rereading.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

constexpr int64_t kLine = 1024;  // Elements around a mismatch, in which its value is looked for.
constexpr int64_t kPatch = 17;
// In smooth data many shifts bring a close value, so an equal one counts for more.
constexpr int kEqualVote = 5;
constexpr int kCloseVote = 3;

struct Shift {
  Index by;
  Agreement agreement;
  bool wraps = false;
  uint64_t vacated = 0;  // Elements that a shift without wrap says nothing about.
};

class Shifter {
 public:
  // The layouts are the evidence's own, or both flattened.
  Shifter(const Evidence& evidence, Layout actual, Layout expected)
      : evidence_(evidence),
        actual_(std::move(actual)),
        expected_(std::move(expected)),
        shape_(actual_.shape) {}

  std::optional<Shift> search(const std::vector<size_t>& axes, int64_t width) const {
    std::map<Index, int> votes;
    // In a large array that is wrong nearly everywhere, a shift shows wherever one looks.
    const bool is_everywhere = evidence_.count >= 1 << 20 && evidence_.mismatches >= evidence_.count / 8 * 7;
    for (const Sample& seed : evidence_.few(3)) {
      vote(seed.flat, axes, width, votes);
      if (is_everywhere)
        std::erase_if(votes, [](const auto& entry) { return entry.second < 2 * kCloseVote; });
      // Scattered mismatches get one look too.
      if (votes.empty() && (is_everywhere || evidence_.mismatches < evidence_.count / 16)) break;
    }
    std::vector<std::pair<Index, int>> ranked(votes.begin(), votes.end());
    std::ranges::stable_sort(ranked, {}, [](const auto& entry) {
      int64_t length = 0;
      for (int64_t by : entry.first) length += std::abs(by);
      return std::pair(-entry.second, length);
    });
    ranked.resize(std::min<size_t>(ranked.size(), 3));
    for (const auto& [by, support] : ranked) {
      if (2 * support < ranked[0].second) break;
      if (auto shift = check(by)) return shift;
    }
    return std::nullopt;
  }

  std::optional<Shift> check(const Index& by) const {
    const auto [to, from] = boxes(by, 0);
    std::vector<uint64_t> flats;
    const std::vector<Sample> picks = evidence_.few(48);
    for (const Sample& it : picks) {
      Index index = unflatten(it.flat, shape_);
      if (!holds(to, index)) continue;
      for (size_t axis = 0; axis < index.size(); ++axis) index[axis] -= to[axis].first;
      flats.push_back(flatten(index, shape_of(to)));
    }
    if (flats.size() < 4 || 3 * flats.size() < picks.size()) return std::nullopt;
    const std::optional<Agreement> agreement = agreement_of(evidence_, view(to, from), flats);
    if (!agreement) return std::nullopt;
    Shift shift{by, *agreement, true, evidence_.count - volume(to)};
    const auto moved = std::ranges::count_if(by, [](int64_t along) { return along != 0; });
    for (unsigned wrapped = 1; wrapped < 1U << moved; ++wrapped) {
      const auto [edge, source] = boxes(by, wrapped);
      shift.wraps = shift.wraps && count_mismatches(view(edge, source), agreement->rule) == 0;
    }
    if (shift.wraps) shift.vacated = 0;
    return shift;
  }

 private:
  Pair view(const Box& of_actual, const Box& of_expected) const {
    return evidence_.view(part_of(actual_, of_actual), part_of(expected_, of_expected));
  }

  // Where a piece lands and where it comes from. A bit for each moved axis picks the part that wraps around.
  std::pair<Box, Box> boxes(const Index& by, unsigned wrapped) const {
    Box to = box_of(shape_);
    Box from = to;
    for (size_t axis = 0; axis < by.size(); ++axis) {
      if (by[axis] == 0) continue;
      const int64_t step = wrapped & 1 ? by[axis] + (by[axis] > 0 ? -shape_[axis] : shape_[axis]) : by[axis];
      wrapped >>= 1;
      to[axis] = {std::max<int64_t>(step, 0), shape_[axis] - std::abs(step)};
      from[axis] = {std::max<int64_t>(-step, 0), to[axis].count};
    }
    return {to, from};
  }

  // Each of some mismatches near the seed votes for the shifts that would have brought its value there.
  void vote(uint64_t seed, const std::vector<size_t>& axes, int64_t width,
            std::map<Index, int>& votes) const {
    Box window = box_at(unflatten(seed, shape_));
    for (size_t axis : axes) {
      const int64_t count = std::min(width, shape_[axis]);
      window[axis] = {std::clamp<int64_t>(window[axis].first - count / 2, 0, shape_[axis] - count), count};
    }
    const std::vector<Sample> near = read_all(view(window, window));
    std::vector<const Sample*> wrong;
    for (const Sample& it : near) {
      if (evidence_.is_wrong(it)) wrong.push_back(&it);
    }
    // A value that moved spoils two places.
    if (wrong.size() < 2 && near.size() > 8) return;
    const size_t voters = std::min<size_t>(wrong.size(), 8);
    for (size_t i = 0; i < voters; ++i) {
      const Sample& voter = *wrong[(2 * i + 1) * wrong.size() / (2 * voters)];
      const Index at = index_in(window, voter.flat);
      const double error = distance(voter.actual, voter.expected);
      for (const Sample& source : near) {
        if (!is_close(voter.actual, source.expected, error)) continue;
        Index by = index_in(window, source.flat);
        bool is_wanted = true;
        for (size_t axis = 0; axis < by.size(); ++axis) by[axis] = at[axis] - by[axis];
        for (size_t axis : axes) is_wanted &= by[axis] != 0 && 2 * std::abs(by[axis]) <= shape_[axis];
        if (is_wanted)
          votes[by] += evidence_.is_wrong({voter.actual, source.expected, 0}) ? kCloseVote : kEqualVote;
      }
    }
  }

  bool is_close(const Number& a, const Number& b, double error) const {
    return judge(a, b, evidence_.rule) != Verdict::mismatch ||
           (a.kind != Kind::integer && distance(a, b) < 4e-3 * error);
  }

  const Evidence& evidence_;
  const Layout actual_;
  const Layout expected_;
  const Shape shape_;
};

Finding describe(const Evidence& evidence, const Shift& shift, bool is_flat) {
  Index by = shift.by;
  std::vector<std::string> moves;
  for (size_t axis = 0; axis < by.size(); ++axis) {
    if (!is_flat) by[axis] *= evidence.part.step[axis];
    if (by[axis] == 0) continue;
    moves.push_back(counted(std::abs(by[axis]), is_flat ? "element" : axis_noun(evidence, axis)) +
                    (by[axis] > 0 ? " later" : " earlier"));
  }
  const bool is_by_one = std::ranges::all_of(by, [](int64_t along) { return std::abs(along) <= 1; });
  const std::string text = "the expected values come " + join(moves, " and ") +
                           (is_flat ? " in flat order" : "") + (shift.wraps ? ", wrapping around" : "") +
                           shift.agreement.caveats +
                           (is_by_one ? ": off by one?" : ": a wrong offset, or a halo?");
  const uint64_t open = std::min(shift.agreement.left + shift.vacated, evidence.mismatches);
  Finding finding{"shifted", "what", text, evidence.mismatches - open, {}};
  finding.details = {{"shift", by}, {"flat", is_flat}, {"wraps", shift.wraps}};
  return finding;
}

}  // namespace

MaybeFinding find_shifted(const Evidence& evidence) {
  if (!can_tell_readings_apart(evidence)) return std::nullopt;
  const std::vector<size_t> axes = evidence.long_axes();
  const Shifter shaped(evidence, evidence.actual, evidence.expected);
  std::optional<Shift> shift;
  for (size_t i = axes.size(); !shift && i-- > 0;) shift = shaped.search({axes[i]}, kLine);
  // On a short axis, one or two slices that agree are no sign that the rest moved too.
  if (shift && 4 * shift->vacated > evidence.count && std::ranges::any_of(axes, [&](size_t axis) {
        return shift->by[axis] != 0 && evidence.shape[axis] <= 4;
      })) {
    return std::nullopt;
  }
  if (!shift && axes.size() > 1) shift = shaped.search({axes.end() - 2, axes.end()}, kPatch);

  // A flat shift looks like one along the axes, but for the ends of the rows.
  if (axes.size() > 1 && can_flatten(evidence.actual) && can_flatten(evidence.expected) &&
      evidence.part.is_everything() && !(shift && shift->wraps)) {
    const Shifter flat(evidence, flattened(evidence.actual), flattened(evidence.expected));
    std::optional<Shift> along;
    if (!shift) {
      along = flat.search({0}, kLine);
    } else {
      const Strides strides = dense_strides(evidence.shape, 1);
      const int64_t by = std::inner_product(strides.begin(), strides.end(), shift->by.begin(), int64_t{0});
      if (static_cast<uint64_t>(std::abs(by)) < shift->vacated) along = flat.check({by});
    }
    if (along && (!shift || along->agreement.left <= shift->agreement.left)) {
      return describe(evidence, *along, true);
    }
  }
  if (shift) return describe(evidence, *shift, false);
  return std::nullopt;
}

}  // namespace gpudiff
