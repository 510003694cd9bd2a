#include "engine/compare/walk.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "engine/rule/screen.hpp"

namespace gpudiff {
namespace {

#define X(name, ...) ScreenChoice{#name, kGroup<__VA_ARGS__>, __VA_ARGS__::fits},
constexpr std::array kScreens = {GPUDIFF_SCREENS(X)};
#undef X

// Innermost first, without axes of one element, and with neighbours merged where both sides allow.
std::vector<Axis> merged_axes(const Layout& actual, const Layout& expected) {
  std::vector<Axis> axes;
  int64_t flat = 1;
  for (size_t i = actual.shape.size(); i-- > 0; flat *= actual.shape[i]) {
    if (actual.shape[i] == 1) continue;
    const Axis axis{actual.shape[i], {actual.strides[i], expected.strides[i], flat}};
    if (!axes.empty() && axis.step.actual == axes.back().step.actual * axes.back().extent &&
        axis.step.expected == axes.back().step.expected * axes.back().extent) {
      axes.back().extent *= axis.extent;
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

// A broadcast axis says nothing about the order in memory.
uint64_t gap(int64_t stride) { return stride == 0 ? UINT64_MAX : std::abs(stride); }

bool is_crosswise(const Axis& columns, const Axis& rows) {
  return gap(rows.step.expected) < gap(columns.step.expected);
}

}  // namespace

Walk plan_walk(const Layout& actual, const Layout& expected, uint64_t first) {
  std::vector<Axis> axes = merged_axes(actual, expected);
  std::ranges::stable_sort(axes, {}, [](const Axis& axis) { return gap(axis.step.actual); });
  if (axes.size() > 2) {
    // A patch should be compact on both sides, and not so small that finding it costs more than reading it.
    auto rows = std::ranges::min_element(axes, {}, [](const Axis& axis) { return gap(axis.step.expected); });
    if (rows == axes.begin()) ++rows;
    if (axes[0].extent * rows->extent < 512) {
      rows = std::ranges::max_element(axes.begin() + 1, axes.end(), {}, &Axis::extent);
    }
    std::rotate(axes.begin() + 1, rows, rows + 1);
  }
  axes.resize(std::max<size_t>(axes.size(), 2));

  Walk walk{};
  walk.actual = reinterpret_cast<const std::byte*>(actual.address);
  walk.expected = reinterpret_cast<const std::byte*>(expected.address);
  walk.actual_dtype = actual.dtype;
  walk.expected_dtype = expected.dtype;
  walk.rank = static_cast<int>(axes.size());
  walk.first = first;
  walk.count = actual.count();
  std::ranges::copy(axes, walk.axes);
  return walk;
}

void cut_patches(Walk& walk, int64_t elements, int64_t granule) {
  const Axis& columns = walk.axes[0];
  const Axis& rows = walk.axes[1];
  const auto patches_of = [&](int64_t width) {
    return divide_up(columns.extent, width) * divide_up(rows.extent, elements / width);
  };
  // Narrow patches keep both sides in cache when one is transposed. Otherwise wide ones stream best, so a
  // narrower one must save a tenth of the work.
  int64_t best = is_crosswise(columns, rows) ? 8 * granule : elements;
  for (int64_t width = elements; width >= granule; width /= 2) {
    if (patches_of(width) * 11 < patches_of(best) * 10) best = width;
  }
  walk.patch_width = best;
  walk.patch_height = elements / best;
  walk.patches_across = divide_up(columns.extent, walk.patch_width);
  walk.patches_down = divide_up(rows.extent, walk.patch_height);
  walk.patches = patches_of(best) * (walk.count / (columns.extent * rows.extent));
}

ScreenChoice choose_screen(const Walk& walk) {
  auto actual_bits = reinterpret_cast<uint64_t>(walk.actual);
  auto expected_bits = reinterpret_cast<uint64_t>(walk.expected);
  for (int axis = 0; axis < walk.rank; ++axis) {
    actual_bits |= walk.axes[axis].step.actual;
    expected_bits |= walk.axes[axis].step.expected;
  }
  const bool aligned =
      actual_bits % size_of(walk.actual_dtype) == 0 && expected_bits % size_of(walk.expected_dtype) == 0;
  if (!aligned) return no_screen();
  return *std::ranges::find_if(kScreens, [&](const ScreenChoice& screen) {
    return screen.fits(walk.actual_dtype, walk.expected_dtype);
  });
}

ScreenChoice no_screen() { return kScreens.back(); }

}  // namespace gpudiff
