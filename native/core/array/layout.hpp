// The description of a buffer that crosses every layer: where, dtype, shape and strides.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/array/dtype.hpp"

namespace gpudiff {

constexpr size_t kMaxRank = 32;
// No address space is larger, and sums of such sizes cannot overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 56;

using Shape = std::vector<int64_t>;
using Index = std::vector<int64_t>;
using Strides = std::vector<int64_t>;  // In bytes.

// A range of addresses in some memory, not necessarily this process's.
struct Span {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool holds(const Span& other) const {
    return begin <= other.begin && other.begin <= other.end && other.end <= end;
  }
};

struct Layout {
  uint64_t address = 0;  // Of the element with index 0 on every axis.
  DType dtype = DType::uint8;
  Shape shape;
  Strides strides;

  uint64_t count() const;
  bool is_dense() const;  // Row-major, without gaps.
  Span span() const;      // From the lowest byte to the highest.
  uint64_t address_of(const Index& index) const;
  // `count` elements of one axis, from `start`, `step` apart.
  Layout sliced(size_t axis, int64_t start, int64_t count, int64_t step = 1) const;
};

enum class Order { row_major, column_major };

// Throws for a negative or absurd extent, or too many axes.
uint64_t count_of(const Shape& shape);
Strides dense_strides(const Shape& shape, int64_t element_size, Order order = Order::row_major);
Layout dense_layout(uint64_t address, DType dtype, const Shape& shape);

Index unflatten(uint64_t flat, const Shape& shape);
uint64_t flatten(const Index& index, const Shape& shape);
std::string shape_text(const Shape& shape);  // "(3,)", "(3, 4)"

}  // namespace gpudiff
