#include "inferior/blame/suspect.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/text.hpp"

namespace gpudiff::blame {

Number Suspect::decode(const Value& bytes) const {
  Element element{};
  memcpy(element.bytes, bytes.data(), std::min(bytes.size(), sizeof element.bytes));
  return load(dtype, element.bytes);
}

std::string Suspect::name() const { return index.empty() ? array + field : name_of(index); }

std::string Suspect::name_of(const Index& other) const {
  if (!index.empty()) return array + "[" + join(other, ", ") + "]" + field;
  const int64_t steps = std::abs(other.at(0));
  return "the element " + (steps == 1 ? "" : with_commas(steps) + " ") + (other[0] < 0 ? "before" : "after") +
         " it";
}

uint64_t Suspect::near_reach() const {
  // Each write in the window takes the slow path of a rewritten kernel.
  constexpr uint64_t kFewest = 1 << 11;
  constexpr uint64_t kMost = 1 << 16;
  constexpr uint64_t kRows = 4;
  Strides steps;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) steps.push_back(std::abs(strides[axis]));
  }
  std::ranges::sort(steps);
  const uint64_t row = steps.size() > 1 ? steps[1] / size() : 0;
  return std::clamp(kRows * (row + 1), kFewest, kMost);
}

Span Suspect::window() const {
  constexpr uint64_t kWideReach = 1 << 22;
  const uint64_t reach = has_wide_window ? kWideReach : near_reach();
  return {offset - std::min(reach, offset / size()) * size(),
          offset + std::min(reach + 1, (allocation_size - offset) / size()) * size()};
}

std::optional<Suspect::Nearby> Suspect::element_at(int64_t distance) const {
  if (index.empty()) {
    const int64_t steps = distance / static_cast<int64_t>(size());
    return Nearby{{steps}, std::abs(steps)};
  }
  // Counted from the array's lowest address, the axis with the longest stride is divided out first.
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] <= 1 || strides[axis] == 0) continue;
    axes.push_back(axis);
    distance += strides[axis] * (strides[axis] > 0 ? index[axis] : index[axis] - (shape[axis] - 1));
  }
  std::ranges::sort(axes, std::greater(), [this](size_t axis) { return std::abs(strides[axis]); });
  if (distance < 0) return std::nullopt;
  Nearby found{index, 0};
  for (const size_t axis : axes) {
    const int64_t count = distance / std::abs(strides[axis]);
    if (count >= shape[axis]) return std::nullopt;
    distance -= count * std::abs(strides[axis]);
    found.index[axis] = strides[axis] > 0 ? count : shape[axis] - 1 - count;
    found.steps += std::abs(found.index[axis] - index[axis]);
  }
  return distance == 0 ? std::optional(found) : std::nullopt;
}

}  // namespace gpudiff::blame
