#include "engine/compare/cpu.hpp"

#include <map>
#include <string_view>

#include "engine/rule/screen.hpp"

namespace gpudiff {
namespace {

template <class Screen>
GPUDIFF_SHARED bool screen_block(const Walk& walk, const Position& at, int64_t count, const Rule& rule) {
  if constexpr (!Screen::kClears) return false;
  const Block<Screen> block(walk, at, count);
  // A flag as wide as the elements lets the compiler keep it in their vector lanes.
  constexpr size_t kWidth = sizeof(typename Screen::Expected);
  std::conditional_t<kWidth == 1, uint8_t, std::conditional_t<kWidth == 8, uint64_t, uint32_t>> doubtful = 0;
  for (int64_t i = 0; i < count; ++i) doubtful |= !Screen::clears(block.actual[i], block.expected[i], rule);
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
