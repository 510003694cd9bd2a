// The wrong part equals another part, of either side.
#include <algorithm>
#include <bit>
#include <set>

#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/kinds/rereading.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

struct Copy {
  Range to;
  Range from;
  bool is_of_actual;
  Agreement agreement;
};

class CopySearch {
 public:
  // The layouts are the evidence's own, or both flattened. `wrong` holds every mismatch.
  CopySearch(const Evidence& evidence, Layout actual, Layout expected, Box wrong)
      : evidence_(evidence),
        actual_(std::move(actual)),
        expected_(std::move(expected)),
        wrong_(std::move(wrong)) {}

  std::optional<Copy> along(size_t axis) const {
    const Range to = wrong_[axis];
    // The start of the axis, the parts before and after, and wherever an index of some width wraps.
    const auto wrap = static_cast<int64_t>(std::bit_floor<uint64_t>(to.first));
    std::set<int64_t> tried{0};
    for (int64_t back :
         {to.first, wrap, to.count, -to.count, to.last() + 1 - actual_.shape[axis], int64_t{1}}) {
      const Range from{to.first - back, to.count};
      if (from.first < 0 || from.last() >= actual_.shape[axis] || !tried.insert(back).second) continue;
      for (const bool is_of_actual : {false, true}) {
        if (const auto agreement = check(axis, from, is_of_actual))
          return Copy{to, from, is_of_actual, *agreement};
      }
    }
    return std::nullopt;
  }

 private:
  std::optional<Agreement> check(size_t axis, const Range& from, bool is_of_actual) const {
    Box source = wrong_;
    source[axis] = from;
    Pair view = evidence_.view(part_of(actual_, wrong_), part_of(expected_, source));
    if (is_of_actual) {
      // Data that is brought in pieces has room for one piece at a time.
      if (!view.is_whole()) return std::nullopt;
      view = Pair(view.actual(), {view.actual().memory, part_of(actual_, source)});
    }
    std::vector<uint64_t> flats;
    for (const Sample& it : evidence_.few(24)) {
      Index index = unflatten(it.flat, actual_.shape);
      for (size_t k = 0; k < index.size(); ++k) index[k] -= wrong_[k].first;
      if (holds(box_of(shape_of(wrong_)), index)) flats.push_back(flatten(index, shape_of(wrong_)));
    }
    std::optional<Agreement> agreement = agreement_of(evidence_, view, flats);
    // In smooth data, every value is close to its own neighbour.
    const bool is_neighbour = is_of_actual && wrong_[axis].first - from.first == 1;
    return agreement && is_neighbour && agreement->rule.atol > evidence_.rule.atol ? std::nullopt : agreement;
  }

  const Evidence& evidence_;
  const Layout actual_;
  const Layout expected_;
  const Box wrong_;
};

// `to` and `from` are the words for the two ranges.
Finding describe(const Evidence& evidence, const Copy& copy, const std::string& to, const std::string& from,
                 uint64_t first_flat) {
  const int64_t back = copy.to.first - copy.from.first;
  const bool repeats = copy.is_of_actual && back > 0 && back < copy.to.count;
  std::string text = to + (copy.to.count > 1 ? " hold what " : " holds what ") +
                     (copy.is_of_actual ? "actual has at " : "is expected at ") + from;
  if (copy.from.first == 0) text = to + (copy.to.count > 1 ? " repeat" : " repeats") + " the beginning";
  if (repeats) text += ", every " + with_commas(back);
  if (copy.from.first == 0 && !repeats) text += ", " + from;
  std::string cause = overflow_hint(evidence, flat_in_whole(evidence, first_flat));
  const bool may_wrap =
      back >= 256 && std::has_single_bit<uint64_t>(back) && copy.from.first < copy.from.count;
  if (cause.empty())
    cause = may_wrap ? ": an index or offset that overflows?" : ": a wrong offset or stride?";
  return {"copied",
          "what",
          text + copy.agreement.caveats + cause,
          evidence.mismatches - copy.agreement.left,
          {{"side", copy.is_of_actual ? "actual" : "expected"}}};
}

}  // namespace

MaybeFinding find_copied(const Evidence& evidence) {
  std::set<double> values;
  for (const Sample& it : evidence.few(32)) {
    if (it.actual.is_finite()) values.insert(it.actual.re);
  }
  if (values.size() < 6 || evidence.mismatches < 8 || evidence.mismatches == evidence.count)
    return std::nullopt;
  const Box& bounds = evidence.places().bounds;
  if (volume(bounds) <= 2 * evidence.mismatches) {
    const CopySearch search(evidence, evidence.actual, evidence.expected, bounds);
    for (size_t axis : cut_axes(evidence, bounds)) {
      const std::optional<Copy> copy = search.along(axis);
      if (!copy) continue;
      const Ends from = ends_in_whole(evidence.part, axis, copy->from);
      Finding finding = describe(evidence, *copy, slices_text(evidence, axis, copy->to),
                                 range_text(from[0], from[1]), flatten(index_in(bounds, 0), evidence.shape));
      finding.details.insert(
          finding.details.end(),
          {{"axis", axis}, {"to", ends_in_whole(evidence.part, axis, copy->to)}, {"from", from}});
      return finding;
    }
  }
  const auto first = static_cast<int64_t>(evidence.sample.front().flat);
  const Range run{first, static_cast<int64_t>(evidence.sample.back().flat) - first + 1};
  if (evidence.long_axes().size() < 2 || !evidence.part.is_everything() || !can_flatten(evidence.actual) ||
      !can_flatten(evidence.expected) || static_cast<uint64_t>(run.count) > 2 * evidence.mismatches) {
    return std::nullopt;
  }
  const auto copy =
      CopySearch(evidence, flattened(evidence.actual), flattened(evidence.expected), {run}).along(0);
  if (!copy) return std::nullopt;
  const Ends from{copy->from.first, copy->from.last()};
  Finding finding =
      describe(evidence, *copy, "flat " + range_text(first, run.last()), range_text(from[0], from[1]), first);
  finding.details.insert(finding.details.end(),
                         {{"flat", true}, {"to", Ends{first, run.last()}}, {"from", from}});
  return finding;
}

}  // namespace gpudiff
