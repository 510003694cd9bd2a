// Cuts arrays into pieces that are small enough to move.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "memory/memory.hpp"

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

// Visits slabs in order, such that each of `moved` packs into `limit` bytes, while `visit` returns true.
void for_each_slab(const Shape& shape, const std::vector<Layout>& moved, uint64_t limit,
                   const std::function<bool(const Slab&)>& visit);

// Reads an array to the host, dense and row-major, a piece at a time.
class DenseReader {
 public:
  explicit DenseReader(Array array);
  // Empty at the end. Valid until the next call.
  std::span<const std::byte> next();

 private:
  Array array_;
  std::vector<Slab> slabs_;
  size_t done_ = 0;
  std::vector<std::byte> reordered_;
};

}  // namespace gpudiff
