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
  if (rank <= 2) return axis + 1 == rank ? "column" : "row";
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

Ends ends_in_whole(const Selection& part, size_t axis, const Range& range) {
  return {part.in_whole(axis, range.first), part.in_whole(axis, range.last())};
}

std::vector<Ends> ranges_in_whole(const Selection& part, const Box& box) {
  std::vector<Ends> ranges;
  for (size_t axis = 0; axis < box.size(); ++axis) ranges.push_back(ends_in_whole(part, axis, box[axis]));
  return ranges;
}

std::string overflow_hint(const Evidence& evidence, int64_t first) {
  for (int bits : {31, 32}) {
    const std::string power = "2^" + std::to_string(bits);
    if (first == int64_t{1} << bits) return ": from index " + power + " on; a 32-bit index?";
    if (first * size_of(evidence.actual.dtype) == int64_t{1} << bits) {
      return ": from byte " + power + " on; a 32-bit offset?";
    }
  }
  return "";
}

std::vector<size_t> cut_axes(const Evidence& evidence, const Box& box) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < box.size(); ++axis) {
    if (box[axis].count < evidence.shape[axis]) axes.push_back(axis);
  }
  return axes;
}

std::string box_text(const Evidence& evidence, const Box& box) {
  std::vector<std::string> parts;
  for (size_t axis : cut_axes(evidence, box)) parts.push_back(slices_text(evidence, axis, box[axis]));
  return join(parts, ", ");
}

std::string along_text(const Evidence& evidence, size_t axis) {
  const std::string noun = axis_noun(evidence, axis);
  if (noun == "element") return "along the array";
  return evidence.shape.size() > 2 ? "along axis " + std::to_string(axis) : "from " + noun + " to " + noun;
}

std::string slices_text(const Evidence& evidence, size_t axis, const Range& range) {
  const Ends ends = ends_in_whole(evidence.part, axis, range);
  return axis_noun(evidence, axis) + (range.count > 1 ? "s " : " ") + range_text(ends[0], ends[1]);
}

std::string percent_text(double share) {
  if (share >= 10) return short_number(rounded_to_digits(share, 2)) + "x";
  return share >= 1e-4 ? short_number(rounded_to_digits(100 * share, 2)) + "%" : short_number(share, 2);
}

}  // namespace gpudiff
