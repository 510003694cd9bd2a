// A NumPy-style part of an array, which remembers where its elements lie in the whole.
#pragma once

#include <string>

#include "core/array/layout.hpp"

namespace gpudiff {

struct Selection {
  Shape whole;
  // For each axis of the whole. Steps are positive, so the part keeps the order of the whole's indices.
  Index start;
  Index step;
  Shape shape;

  bool is_everything() const { return shape == whole; }
  int64_t in_whole(size_t axis, int64_t index) const { return start[axis] + index * step[axis]; }
  // The indices of the whole's last axis that the part has.
  Index last_indices() const;
  // The same part, narrowed to one index of the whole's last axis.
  Selection with_last_index(int64_t index) const;
  Layout apply(Layout layout) const;
  Index index_in_whole(uint64_t flat_in_part) const;
};

// `text` is like "0:4,992:", "-1", "...,::2". Empty text selects everything.
Selection select(const Shape& whole, const std::string& text = "");

}  // namespace gpudiff
