// Runs a fold on the CPU: threads over patches, and vector instructions to screen their rows.
#pragma once

#include <atomic>
#include <string_view>
#include <vector>

#include "core/base/parallel.hpp"
#include "engine/compare/fold.hpp"
#include "engine/compare/runs.hpp"
#include "engine/compare/tally.hpp"
#include "engine/compare/walk.hpp"
#include "engine/rule/rule.hpp"

namespace gpudiff {

constexpr int64_t kCpuBlock = 256;

// Up to kCpuBlock pairs along a row, as two plain arrays. A side that is not contiguous is copied.
template <class Screen>
class Block {
 public:
  GPUDIFF_SHARED Block(const Walk& walk, const Position& at, int64_t count)
      : actual(contiguous(walk.actual + at.actual, walk.axes[0].step.actual, count, spare_actual_)),
        expected(
            contiguous(walk.expected + at.expected, walk.axes[0].step.expected, count, spare_expected_)) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

 private:
  template <class T>
  GPUDIFF_SHARED static const T* contiguous(const std::byte* row, int64_t stride, int64_t count, T* spare) {
    if (stride == sizeof(T)) return reinterpret_cast<const T*>(row);
    for (int64_t i = 0; i < count; ++i) spare[i] = load_as<T>(row + i * stride);
    return spare;
  }

  typename Screen::Actual spare_actual_[kCpuBlock];
  typename Screen::Expected spare_expected_[kCpuBlock];

 public:
  const typename Screen::Actual* const actual;
  const typename Screen::Expected* const expected;
};

// Whether up to kCpuBlock pairs along a row, from `at`, all surely match.
using BlockScreen = bool (*)(const Walk& walk, const Position& at, int64_t count, const Rule& rule);
BlockScreen block_screen(const ScreenChoice& choice);

inline size_t workers_for(const Walk& walk) {
  return workers_for(walk.count * (size_of(walk.actual_dtype) + size_of(walk.expected_dtype)));
}

// A quicker way to add such a block than one element at a time. Null where there is none.
template <class Fold>
using BlockFold = void (*)(const Walk& walk, const Position& at, int64_t count, const Fold& fold,
                           typename Fold::State& state, std::byte* scratch);
template <class Fold>
BlockFold<Fold> block_fold(const Fold& /*fold*/, const ScreenChoice& /*choice*/) {
  return nullptr;
}
BlockFold<TallyFold> block_fold(const TallyFold& fold, const ScreenChoice& choice);

template <class Fold>
void fold_row(const Walk& walk, const Fold& fold, BlockScreen clears, BlockFold<Fold> add_block, Position at,
              int64_t width, typename Fold::State& state, std::byte* scratch) {
  const Position across = walk.axes[0].step;
  for (; width > 0; width -= kCpuBlock, at.advance(across, kCpuBlock)) {
    const int64_t count = smaller(width, kCpuBlock);
    if constexpr (Fold::kScreened) {
      if (clears(walk, at, count, fold.rule)) continue;
    }
    if (add_block) {
      add_block(walk, at, count, fold, state, scratch);
      continue;
    }
    Position here = at;
    for (int64_t i = 0; i < count; ++i, here.advance(across, 1)) {
      fold.add(state, {walk.actual_at(here), walk.expected_at(here), walk.first + here.flat}, scratch);
    }
  }
}

template <class Fold>
std::vector<typename Fold::State> fold_on_cpu(Walk walk, const Fold& fold, std::byte* scratch) {
  cut_patches(walk, 1 << 14, 8);
  const ScreenChoice screen = choose_screen(walk);
  const BlockScreen clears = block_screen(screen);
  const size_t workers = workers_for(walk);
  std::vector<typename Fold::State> states(workers);
  run_parallel(workers, [&](size_t worker) {
    typename Fold::State state{};
    const BlockFold<Fold> add_block = block_fold(fold, screen);
    const uint64_t end = share_start(walk.patches, worker + 1, workers);
    for (uint64_t index = share_start(walk.patches, worker, workers); index < end; ++index) {
      Walk::Patch patch = walk.patch(index);
      for (int64_t row = 0; row < patch.height; ++row, patch.corner.advance(walk.axes[1].step, 1)) {
        fold_row(walk, fold, clears, add_block, patch.corner, patch.width, state, scratch);
      }
    }
    states[worker] = state;
  });
  if constexpr (requires { Fold::kProbes; }) {
    for (int which = 0; which < Fold::kProbes; ++which) fold.probe(states[0], walk, which);
  }
  return states;
}

template <class Fold>
concept RunFold = requires(Fold fold) {
  fold.runs;
};

template <class Screen, class Fold>
typename Fold::State fold_share(const Walk& walk, const Fold& fold, size_t worker, size_t workers,
                                std::byte* scratch) {
  typename Fold::State state{};
  const RunReader<Screen> reader(walk);
  const RunShape runs = fold.runs.within(walk.count);
  const uint64_t per_row = runs.per_row();
  // Where a side is stored by columns, neighbouring rows share their cache lines, so they are taken together.
  const Position& step = reader.step();
  const bool is_strided = larger(std::abs(step.actual), std::abs(step.expected)) >= 64;
  const uint64_t band = is_strided ? 64 * per_row : runs.count(walk.count);
  const uint64_t apart = is_strided ? per_row : 1;
  const uint64_t end = share_start(runs.count(walk.count), worker + 1, workers);
  for (uint64_t first = share_start(runs.count(walk.count), worker, workers); first < end; first += band) {
    const uint64_t band_end = smaller(first + band, end);
    for (uint64_t column = first; column < smaller(first + apart, band_end); ++column) {
      for (uint64_t index = column; index < band_end; index += apart)
        fold.add(state, reader, runs.run(index), scratch);
    }
  }
  return state;
}

template <RunFold Fold>
std::vector<typename Fold::State> fold_on_cpu(Walk walk, const Fold& fold, std::byte* scratch) {
  const std::string_view screen = choose_screen(walk).name;
  auto* share = &fold_share<NoScreen, Fold>;
#define X(name, ...) \
  if (screen == #name) share = &fold_share<__VA_ARGS__, Fold>;
  GPUDIFF_RUN_SCREENS(X)
#undef X
  std::vector<typename Fold::State> states(workers_for(walk));
  run_parallel(states.size(),
               [&](size_t worker) { states[worker] = share(walk, fold, worker, states.size(), scratch); });
  return states;
}

}  // namespace gpudiff
