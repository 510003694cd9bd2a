#include "core/array/share.hpp"

#include <algorithm>
#include <numeric>

namespace gpudiff {

Selection intersect(const Selection& a, const Selection& b) {
  Selection common = a;
  for (size_t axis = 0; axis < a.shape.size(); ++axis) {
    const bool a_is_sparser = a.step[axis] >= b.step[axis];
    const Selection& sparse = a_is_sparser ? a : b;
    const Selection& dense = a_is_sparser ? b : a;
    const int64_t step = sparse.step[axis];
    const int64_t last = std::min(a.in_whole(axis, a.shape[axis] - 1), b.in_whole(axis, b.shape[axis] - 1));
    // The indices of both repeat after so many of the sparser one's.
    const int64_t period = dense.step[axis] / std::gcd(step, dense.step[axis]);
    int64_t first = sparse.start[axis];
    if (first < dense.start[axis]) first += (dense.start[axis] - first + step - 1) / step * step;
    const auto is_common = [&] { return (first - dense.start[axis]) % dense.step[axis] == 0; };
    for (int64_t tried = 0; tried < period && first <= last && !is_common(); ++tried) first += step;
    const bool is_empty = first > last || !is_common();
    common.start[axis] = is_empty ? a.start[axis] : first;
    common.shape[axis] = is_empty ? 0 : (last - first) / step / period + 1;
    common.step[axis] = common.shape[axis] > 1 ? step * period : a.step[axis];
  }
  return common;
}

Selection relative_to(const Selection& share, const Selection& part) {
  Selection relative{share.shape, part.start, part.step, part.shape};
  for (size_t axis = 0; axis < part.shape.size(); ++axis) {
    relative.start[axis] = (part.start[axis] - share.start[axis]) / share.step[axis];
    relative.step[axis] = part.step[axis] / share.step[axis];
  }
  return relative;
}

}  // namespace gpudiff
