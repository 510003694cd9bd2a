// The element that gpu-blame is asked about.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/array/layout.hpp"
#include "core/array/number.hpp"

namespace gpudiff::blame {

// An element's bytes.
using Value = std::string;

struct Suspect {
  std::string array;  // As the user wrote it.
  std::string field;  // ".x", or empty.
  DType dtype = DType::uint8;
  // All empty for a lone value, such as `d_c[i * n + j]`.
  Index index;
  Shape shape;
  Strides strides;
  Value value;  // At the stop where the question was asked. Empty if it is not known.

  // Addresses differ from run to run. These do not.
  uint64_t allocation = 0;
  uint64_t allocation_size = 0;
  uint64_t offset = 0;

  bool has_wide_window = false;

  uint64_t size() const { return size_of(dtype); }
  Number decode(const Value& bytes) const;
  std::string name() const;

  // The bytes of the allocation in which neighbours are looked for: a few rows to either side, or millions of
  // elements once those have been found empty.
  Span window() const;
  // Those few rows, in elements.
  uint64_t near_reach() const;

  struct Nearby {
    Index index;
    int64_t steps;  // Summed over the axes.
  };
  // The array's element that starts `distance` bytes from this one, if there is one. A lone value counts as
  // element 0 of an endless row.
  std::optional<Nearby> element_at(int64_t distance) const;
  std::string name_of(const Index& other) const;
};

}  // namespace gpudiff::blame
