#include "core/array/selection.hpp"

#include <algorithm>
#include <optional>

#include "core/array/share.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace gpudiff {
namespace {

// Spaces and brackets go only from the ends: dropped inside, they would make 12 of "1 2" or "[1][2]".
std::string trimmed(const std::string& text, const char* padding) {
  const size_t first = text.find_first_not_of(padding);
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(separator, begin), text.size());
    parts.push_back(trimmed(text.substr(begin, end - begin), " "));
    begin = end + 1;
  }
  return parts;
}

enum class Use { slice, share };

[[noreturn]] void refuse(Use use, const std::string& item, const std::string& why) {
  throw Error(std::string(use == Use::share ? "--ref-slice" : "--slice") + ": '" + printable(item) + "' " +
              why + ". Write it as in NumPy: 0:4,992:");
}

std::optional<int64_t> bound(Use use, const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::optional<int64_t> value = parse_number<int64_t>(text);
  if (!value) refuse(use, text, "is not an integer");
  return std::clamp(*value, -2 * kMaxBytes, 2 * kMaxBytes);
}

void select_axis(Use use, Selection& selection, size_t axis, const std::string& item) {
  const int64_t extent = selection.whole[axis];
  std::vector<std::string> parts = split(item, ':');
  if (item.empty() || parts.size() > 3) refuse(use, item, "is not an index or a range");
  if (parts.size() == 1) {
    const int64_t index = bound(use, item).value_or(0);
    if (index < -extent || index >= extent) refuse(use, item, "is outside an axis of " + with_commas(extent));
    selection.start[axis] = index < 0 ? index + extent : index;
    selection.shape[axis] = 1;
    return;
  }
  parts.resize(3);
  const int64_t step = bound(use, parts[2]).value_or(1);
  if (step == 0) refuse(use, item, "has a step of 0");
  if (step < 0 && use == Use::share) refuse(use, item, "runs backwards");
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = lowest + extent;
  const auto place = [&](const std::string& text, int64_t otherwise) {
    const std::optional<int64_t> given = bound(use, text);
    return given ? std::clamp(*given < 0 ? *given + extent : *given, lowest, highest) : otherwise;
  };
  const int64_t from = place(parts[0], step > 0 ? lowest : highest);
  const int64_t to = place(parts[1], step > 0 ? highest : lowest);
  const int64_t count = divide_up(std::max<int64_t>(step > 0 ? to - from : from - to, 0), std::abs(step));
  // An empty part would "match" whatever the data.
  if (count == 0 && extent > 0 && use == Use::slice)
    refuse(use, item, "selects nothing of an axis of " + with_commas(extent));
  selection.start[axis] = step > 0 ? from : from + (count - 1) * step;
  selection.step[axis] = std::abs(step);
  selection.shape[axis] = count;
}

Selection select_for(Use use, const Shape& whole, const std::string& text) {
  Selection selection{whole, Index(whole.size(), 0), Index(whole.size(), 1), whole};
  if (text.empty()) return selection;
  const std::vector<std::string> items = split(trimmed(text, " []"), ',');
  const auto gaps = static_cast<size_t>(std::ranges::count(items, "..."));
  if (gaps > 1 || items.size() - gaps > whole.size()) {
    refuse(use, text, "has more axes than the shape " + shape_text(whole));
  }
  size_t axis = 0;
  for (const std::string& item : items) {
    if (item == "...") {
      axis += whole.size() + 1 - items.size();
    } else {
      select_axis(use, selection, axis++, item);
    }
  }
  return selection;
}

}  // namespace

Index Selection::last_indices() const {
  Index indices(shape.back());
  for (int64_t i = 0; i < shape.back(); ++i) indices[i] = in_whole(shape.size() - 1, i);
  return indices;
}

Selection Selection::with_last_index(int64_t index) const {
  Selection one = *this;
  one.start.back() = index;
  one.shape.back() = 1;
  return one;
}

Layout Selection::apply(Layout layout) const {
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    layout = layout.sliced(axis, start[axis], shape[axis], step[axis]);
  }
  return layout;
}

Index Selection::index_in_whole(uint64_t flat_in_part) const {
  Index index = unflatten(flat_in_part, shape);
  for (size_t axis = 0; axis < index.size(); ++axis) index[axis] = in_whole(axis, index[axis]);
  return index;
}

Selection select(const Shape& whole, const std::string& text) { return select_for(Use::slice, whole, text); }

Selection select_share(const Shape& whole, const std::string& text) {
  return select_for(Use::share, whole, text);
}

}  // namespace gpudiff
