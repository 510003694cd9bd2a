// The sides agree once two axes are swapped, or one side is read in another memory order.
#include <algorithm>
#include <numeric>

#include "engine/diagnose/kinds/kinds.hpp"
#include "engine/diagnose/kinds/rereading.hpp"
#include "engine/diagnose/wording.hpp"

namespace gpudiff {
namespace {

using Axes = std::vector<size_t>;

// The same bytes, with the places of some axes in memory's order reversed among themselves.
std::optional<Layout> reordered(const Layout& layout, Axes order, const Axes& turned) {
  Layout other = layout;
  if (turned.size() == 2 && layout.shape[turned[0]] == layout.shape[turned[1]]) {
    std::swap(other.strides[turned[0]], other.strides[turned[1]]);
    return other;
  }
  std::ranges::stable_sort(order, {}, [&](size_t axis) { return layout.strides[axis]; });
  int64_t own = size_of(layout.dtype);
  int64_t stride = own;
  for (size_t axis : order) {
    if (layout.strides[axis] != own) return std::nullopt;
    own *= layout.shape[axis];
    const auto found = std::ranges::find(turned, axis);
    const size_t moved = found == turned.end() ? axis : turned[turned.end() - found - 1];
    other.strides[moved] = stride;
    stride *= layout.shape[moved];
  }
  return other;
}

// Each pair among the last axes, innermost first, and then all of them.
std::vector<Axes> candidates(const Axes& axes) {
  constexpr size_t kMostAxes = 6;
  std::vector<Axes> all;
  const size_t lowest = axes.size() - std::min(axes.size(), kMostAxes);
  for (size_t i = axes.size() - 1; i-- > lowest;) {
    for (size_t j = i + 1; j < axes.size(); ++j) all.push_back({axes[i], axes[j]});
  }
  if (axes.size() > 3) all.push_back(axes);
  return all;
}

Finding describe(const Evidence& evidence, const Axes& turned, bool is_square, const std::string& side,
                 const Agreement& agreement) {
  const Axes axes = evidence.long_axes();
  const bool is_all = turned.front() == axes.front() && turned.back() == axes.back() &&
                      (axes.size() <= 3 || turned.size() > 2);
  const std::string named =
      "axes " + std::to_string(turned.front()) + " and " + std::to_string(turned.back());
  const std::string swap = axes.size() == 2 ? "transposed" : "with " + named + " swapped";
  const std::string order = is_all ? "in the other memory order" : "with " + named + " swapped in memory";
  const std::string claim =
      is_square ? "actual is expected " + swap : "they match with " + side + " read " + order;
  const std::string cause = is_all ? ": row-major against column-major?" : ": indices in the wrong order?";
  const std::string text = claim + agreement.caveats + cause;
  const uint64_t explained = evidence.mismatches - agreement.left;
  return {"transposed", "what", text, explained, {{"axes", turned}, {"side", side}}};
}

}  // namespace

MaybeFinding find_transposed(const Evidence& evidence) {
  const Axes axes = evidence.long_axes();
  if (axes.size() < 2 || !can_tell_readings_apart(evidence)) return std::nullopt;
  std::vector<uint64_t> flats;
  for (const Sample& it : evidence.few(32)) flats.push_back(it.flat);
  for (const Axes& turned : candidates(axes)) {
    const bool is_square = turned.size() == 2 && evidence.shape[turned[0]] == evidence.shape[turned[1]];
    if (const auto other = reordered(evidence.actual, axes, turned)) {
      if (const auto agreement = agreement_of(evidence, evidence.view(*other, evidence.expected), flats)) {
        return describe(evidence, turned, is_square, "actual", *agreement);
      }
    }
    // A swap of equal axes is its own inverse.
    if (const auto other = reordered(evidence.expected, axes, turned); other && !is_square) {
      if (const auto agreement = agreement_of(evidence, evidence.view(evidence.actual, *other), flats)) {
        return describe(evidence, turned, is_square, "expected", *agreement);
      }
    }
  }
  return std::nullopt;
}

}  // namespace gpudiff
