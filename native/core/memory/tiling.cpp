#include "core/memory/tiling.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/array/gather.hpp"

namespace gpudiff {
namespace {

// The largest slab that fits: the first axis that is cut, and how much of it.
std::pair<size_t, int64_t> choose_cut(Shape shape, const std::vector<Layout>& moved, uint64_t limit) {
  const auto fits = [&] {
    return std::ranges::all_of(moved, [&](const Layout& layout) {
      return pack({0, layout.dtype, shape, layout.strides}).gather.bytes() <= limit;
    });
  };
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t fitting = 0;
    for (int64_t too_many = shape[axis] + 1; too_many - fitting > 1;) {
      shape[axis] = fitting + (too_many - fitting) / 2;
      (fits() ? fitting : too_many) = shape[axis];
    }
    if (fitting > 0) return {axis, fitting};
    shape[axis] = 1;
  }
  throw std::logic_error("the piece size is smaller than one element");
}

}  // namespace

void for_each_slab(const Shape& shape, const std::vector<Layout>& moved, uint64_t limit,
                   const std::function<void(const Slab&)>& visit) {
  const uint64_t total = count_of(shape);
  if (total == 0) return;
  if (moved.empty() || shape.empty()) {
    visit({Index(shape.size(), 0), shape, 0});
    return;
  }
  const auto [axis, most] = choose_cut(shape, moved, limit);
  for (uint64_t first = 0; first < total;) {
    Slab slab{unflatten(first, shape), shape, first};
    std::fill_n(slab.shape.begin(), axis, 1);
    slab.shape[axis] = std::min(most, shape[axis] - slab.start[axis]);
    visit(slab);
    first += count_of(slab.shape);
  }
}

}  // namespace gpudiff
