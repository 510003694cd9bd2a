// Rectangular parts of an array.
#pragma once

#include <vector>

#include "core/array/layout.hpp"

namespace gpudiff {

struct Range {
  int64_t first = 0;
  int64_t count = 1;
  int64_t step = 1;

  int64_t last() const { return first + (count - 1) * step; }
  bool operator==(const Range&) const = default;
};

using Box = std::vector<Range>;

Box box_of(const Shape& shape);
Box box_at(const Index& index);
Shape shape_of(const Box& box);
uint64_t volume(const Box& box);
Layout part_of(Layout layout, const Box& box);
// The array's index of an element that is counted within the box.
Index index_in(const Box& box, uint64_t flat);

// These take boxes whose steps are 1.
bool holds(const Box& box, const Index& index);
bool overlap(const Range& a, const Range& b);
Box hull(const std::vector<Box>& boxes);
// Disjoint boxes that cover what `boxes` leave of the array.
std::vector<Box> complement(const Shape& shape, const std::vector<Box>& boxes);

// The same elements with each group's together: first the axes that count groups, then those inside one. The
// group's extents divide the layout's.
Layout in_groups(const Layout& layout, const Shape& group);

// The elements as one axis, where they lie evenly in memory in row-major order.
bool can_flatten(const Layout& layout);
Layout flattened(const Layout& layout);

}  // namespace gpudiff
