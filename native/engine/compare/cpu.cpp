#include "engine/compare/cpu.hpp"

#include <map>
#include <string_view>

#include "engine/rule/screen.hpp"

namespace gpudiff {
namespace {

// The row itself where it is contiguous, otherwise a copy of it in `spare`.
template <class T>
GPUDIFF_SHARED const T* contiguous(const std::byte* row, int64_t stride, int64_t count, T* spare) {
  if (stride == sizeof(T)) return reinterpret_cast<const T*>(row);
  for (int64_t i = 0; i < count; ++i) spare[i] = load_as<T>(row + i * stride);
  return spare;
}

template <class Screen>
GPUDIFF_SHARED bool screen_block(const Walk& walk, const Position& at, int64_t count, const Rule& rule) {
  if constexpr (!Screen::kClears) return false;
  typename Screen::Actual spare_actual[kCpuBlock];
  typename Screen::Expected spare_expected[kCpuBlock];
  const Position& across = walk.axes[0].step;
  const auto* actual = contiguous(walk.actual + at.actual, across.actual, count, spare_actual);
  const auto* expected = contiguous(walk.expected + at.expected, across.expected, count, spare_expected);
  // A flag as wide as the elements lets the compiler keep it in their vector lanes.
  constexpr size_t kWidth = sizeof(*expected);
  std::conditional_t<kWidth == 1, uint8_t, std::conditional_t<kWidth == 8, uint64_t, uint32_t>> doubtful = 0;
  for (int64_t i = 0; i < count; ++i) doubtful |= !Screen::clears(actual[i], expected[i], rule);
  return doubtful == 0;
}

// The loader picks the widest clone that the processor has.
#define X(name, ...)                                                                                         \
  __attribute__((target_clones("avx2", "default"))) bool screen_##name(const Walk& walk, const Position& at, \
                                                                       int64_t count, const Rule& rule) {    \
    return screen_block<__VA_ARGS__>(walk, at, count, rule);                                                 \
  }
GPUDIFF_SCREENS(X)
#undef X

}  // namespace

BlockScreen block_screen(const ScreenChoice& choice) {
#define X(name, ...) {#name, screen_##name},
  static const auto& screens = *new std::map<std::string_view, BlockScreen>{GPUDIFF_SCREENS(X)};
#undef X
  return screens.at(choice.name);
}

}  // namespace gpudiff
