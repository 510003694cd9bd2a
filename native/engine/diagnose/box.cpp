#include "engine/diagnose/box.hpp"

#include <algorithm>

namespace gpudiff {
namespace {

void subtract(Box from, const Box& box, std::vector<Box>& pieces) {
  if (!std::ranges::equal(from, box, overlap)) return pieces.push_back(from);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const Range all = from[axis];
    const int64_t first = std::max(all.first, box[axis].first);
    const int64_t last = std::min(all.last(), box[axis].last());
    for (const Range& rest : {Range{all.first, first - all.first}, Range{last + 1, all.last() - last}}) {
      from[axis] = rest;
      if (rest.count > 0) pieces.push_back(from);
    }
    from[axis] = {first, last - first + 1};
  }
}

int64_t innermost_stride(const Layout& layout) {
  for (size_t axis = layout.shape.size(); axis-- > 0;) {
    if (layout.shape[axis] > 1) return layout.strides[axis];
  }
  return size_of(layout.dtype);
}

}  // namespace

Box box_of(const Shape& shape) {
  Box box;
  for (int64_t extent : shape) box.push_back({0, extent});
  return box;
}

Box box_at(const Index& index) {
  Box box;
  for (int64_t position : index) box.push_back({position, 1});
  return box;
}

Shape shape_of(const Box& box) {
  Shape shape;
  for (const Range& range : box) shape.push_back(range.count);
  return shape;
}

uint64_t volume(const Box& box) { return count_of(shape_of(box)); }

Layout part_of(Layout layout, const Box& box) {
  for (size_t axis = 0; axis < box.size(); ++axis) {
    layout = layout.sliced(axis, box[axis].first, box[axis].count, box[axis].step);
  }
  return layout;
}

Index index_in(const Box& box, uint64_t flat) {
  Index index = unflatten(flat, shape_of(box));
  for (size_t axis = 0; axis < box.size(); ++axis) {
    index[axis] = box[axis].first + index[axis] * box[axis].step;
  }
  return index;
}

bool holds(const Box& box, const Index& index) {
  return std::ranges::equal(box, index, [](const Range& range, int64_t at) {
    return overlap(range, {at, 1});
  });
}

bool overlap(const Range& a, const Range& b) { return a.first <= b.last() && b.first <= a.last(); }

Box hull(const std::vector<Box>& boxes) {
  Box all = boxes.at(0);
  for (const Box& box : boxes) {
    for (size_t axis = 0; axis < all.size(); ++axis) {
      const int64_t first = std::min(all[axis].first, box[axis].first);
      all[axis] = {first, std::max(all[axis].last(), box[axis].last()) - first + 1};
    }
  }
  return all;
}

std::vector<Box> complement(const Shape& shape, const std::vector<Box>& boxes) {
  std::vector<Box> rest{box_of(shape)};
  for (const Box& box : boxes) {
    std::vector<Box> pieces;
    for (const Box& piece : rest) subtract(piece, box, pieces);
    rest = pieces;
  }
  return rest;
}

Layout in_groups(const Layout& layout, const Shape& group) {
  Layout grouped{layout.address, layout.dtype, {}, {}};
  for (const bool is_inside : {false, true}) {
    for (size_t axis = 0; axis < group.size(); ++axis) {
      const int64_t extent = is_inside ? group[axis] : layout.shape[axis] / group[axis];
      if (extent == 1) continue;
      grouped.shape.push_back(extent);
      grouped.strides.push_back(layout.strides[axis] * (is_inside ? 1 : group[axis]));
    }
  }
  return grouped;
}

bool can_flatten(const Layout& layout) {
  int64_t stride = innermost_stride(layout);
  for (size_t axis = layout.shape.size(); axis-- > 0; stride *= layout.shape[axis]) {
    if (layout.shape[axis] > 1 && layout.strides[axis] != stride) return false;
  }
  return true;
}

Layout flattened(const Layout& layout) {
  return {layout.address, layout.dtype, {static_cast<int64_t>(layout.count())}, {innermost_stride(layout)}};
}

}  // namespace gpudiff
