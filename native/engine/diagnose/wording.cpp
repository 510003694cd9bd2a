#include "engine/diagnose/wording.hpp"

#include <algorithm>

namespace gpudiff {

std::string how_many(uint64_t some, uint64_t all) {
  if (some == all) return all == 2 ? "both" : "all " + with_commas(all);
  return with_commas(some) + " of the " + with_commas(all);
}

std::string axis_noun(const Evidence& evidence, size_t axis) {
  const size_t rank = evidence.shape.size();
  if (std::ranges::count(evidence.part.whole, 1) + 1 == std::ssize(evidence.shape)) return "element";
  if (axis + 2 >= rank) return axis + 1 == rank ? "column" : "row";
  return "axis-" + std::to_string(axis) + " slice";
}

std::string range_text(int64_t first, int64_t last) {
  return std::to_string(first) + (first == last ? "" : ".." + std::to_string(last));
}

std::string shortfall(const Evidence& evidence, uint64_t inside, uint64_t size) {
  std::vector<std::string> parts;
  if (inside < size) parts.push_back(how_many(inside, size) + " there differ");
  if (inside < evidence.mismatches) {
    parts.push_back(with_commas(evidence.mismatches - inside) + " more elsewhere");
  }
  return parts.empty() ? "" : " (" + join(parts, "; ") + ")";
}

std::string place_text(const Evidence& evidence, uint64_t flat) {
  return index_text(evidence.part.index_in_whole(flat));
}

int64_t flat_in_whole(const Evidence& evidence, uint64_t flat) {
  return static_cast<int64_t>(flatten(evidence.part.index_in_whole(flat), evidence.part.whole));
}

}  // namespace gpudiff
