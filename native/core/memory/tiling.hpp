// Cuts arrays into pieces that are small enough to move.
#pragma once

#include <functional>
#include <vector>

#include "core/array/layout.hpp"

namespace gpudiff {

// Consecutive elements in row-major order: one index on the outer axes, and a range of the next.
struct Slab {
  Index start;
  Shape shape;
  uint64_t first;  // Flat index in the whole.

  Layout of(const Layout& whole) const {
    return {whole.address_of(start), whole.dtype, shape, whole.strides};
  }
};

// Visits slabs in order, such that each of `moved` packs into `limit` bytes.
void for_each_slab(const Shape& shape, const std::vector<Layout>& moved, uint64_t limit,
                   const std::function<void(const Slab&)>& visit);

}  // namespace gpudiff
