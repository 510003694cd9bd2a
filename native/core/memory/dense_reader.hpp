#pragma once

#include <span>
#include <vector>

#include "core/memory/memory.hpp"
#include "core/memory/tiling.hpp"

namespace gpudiff {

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
