#include "core/array/layout.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace gpudiff {
namespace {

[[noreturn]] void refuse_extent(const Shape& shape, const std::string& why) {
  throw Error("the extent " + shape_text(shape) + " " + why + ". Is it initialised yet?");
}

}  // namespace

uint64_t count_of(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    throw Error("an array may have " + std::to_string(kMaxRank) + " axes, not " +
                std::to_string(shape.size()) + ". Merge some of them.");
  }
  int64_t count = 1;
  for (int64_t extent : shape) {
    if (extent < 0) refuse_extent(shape, "is negative");
    if (__builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) || count > kMaxBytes) {
      refuse_extent(shape, "is larger than any memory");
    }
  }
  return std::ranges::count(shape, 0) ? 0 : count;
}

uint64_t Layout::count() const { return count_of(shape); }

bool Layout::is_dense() const {
  const Strides dense = dense_strides(shape, size_of(dtype));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != dense[axis]) return count() == 0;
  }
  return true;
}

Span Layout::span() const {
  if (count() == 0) return {address, address};
  Span span{address, address + size_of(dtype)};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) || reach > kMaxBytes ||
        reach < -kMaxBytes) {
      throw Error("the extent " + shape_text(shape) + " with these strides is larger than any memory.");
    }
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

uint64_t Layout::address_of(const Index& index) const {
  uint64_t at = address;
  for (size_t axis = 0; axis < shape.size(); ++axis) at += index[axis] * strides[axis];
  return at;
}

Layout Layout::sliced(size_t axis, int64_t start, int64_t count, int64_t step) const {
  Layout part = *this;
  part.shape[axis] = count;
  if (count > 0) part.address += start * strides[axis];
  if (count > 1) part.strides[axis] *= step;
  return part;
}

Strides dense_strides(const Shape& shape, int64_t element_size, Order order) {
  if (count_of(shape) > static_cast<uint64_t>(kMaxBytes / std::max<int64_t>(element_size, 1))) {
    refuse_extent(shape, "is larger than any memory");
  }
  Strides strides(shape.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t axis = order == Order::row_major ? shape.size() - 1 - i : i;
    strides[axis] = element_size;
    element_size *= shape[axis];
  }
  return strides;
}

Layout dense_layout(uint64_t address, DType dtype, const Shape& shape) {
  return {address, dtype, shape, dense_strides(shape, size_of(dtype))};
}

Index unflatten(uint64_t flat, const Shape& shape) {
  Index index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = static_cast<int64_t>(flat % shape[axis]);
    flat /= shape[axis];
  }
  return index;
}

uint64_t flatten(const Index& index, const Shape& shape) {
  uint64_t flat = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) flat = flat * shape[axis] + index[axis];
  return flat;
}

std::string shape_text(const Shape& shape) {
  return "(" + join(shape, ", ") + (shape.size() == 1 ? ",)" : ")");
}

}  // namespace gpudiff
