// Runs a fold on the CPU: threads over patches, and vector instructions to screen their rows.
#pragma once

#include <atomic>
#include <vector>

#include "core/base/parallel.hpp"
#include "engine/compare/fold.hpp"
#include "engine/compare/walk.hpp"
#include "engine/rule/rule.hpp"

namespace gpudiff {

constexpr int64_t kCpuBlock = 256;

// Whether up to kCpuBlock pairs along a row, from `at`, all surely match.
using BlockScreen = bool (*)(const Walk& walk, const Position& at, int64_t count, const Rule& rule);
BlockScreen block_screen(const ScreenChoice& choice);

template <class Fold>
void fold_row(const Walk& walk, const Fold& fold, BlockScreen clears, Position at, int64_t width,
              typename Fold::State& state, std::byte* scratch) {
  const Position across = walk.axes[0].step;
  for (; width > 0; width -= kCpuBlock) {
    const int64_t count = smaller(width, kCpuBlock);
    if constexpr (Fold::kScreened) {
      if (clears(walk, at, count, fold.rule)) {
        at.advance(across, count);
        continue;
      }
    }
    for (int64_t i = 0; i < count; ++i, at.advance(across, 1)) {
      fold.add(state, {walk.actual_at(at), walk.expected_at(at), walk.first + at.flat}, scratch);
    }
  }
}

template <class Fold>
std::vector<typename Fold::State> fold_on_cpu(Walk walk, const Fold& fold, std::byte* scratch) {
  cut_patches(walk, 1 << 14, 8);
  const BlockScreen clears = block_screen(choose_screen(walk));
  const size_t workers =
      workers_for(walk.count * (size_of(walk.actual_dtype) + size_of(walk.expected_dtype)));
  std::vector<typename Fold::State> states(workers);
  run_parallel(workers, [&](size_t worker) {
    typename Fold::State state{};
    const uint64_t end = share_start(walk.patches, worker + 1, workers);
    for (uint64_t index = share_start(walk.patches, worker, workers); index < end; ++index) {
      Walk::Patch patch = walk.patch(index);
      for (int64_t row = 0; row < patch.height; ++row, patch.corner.advance(walk.axes[1].step, 1)) {
        fold_row(walk, fold, clears, patch.corner, patch.width, state, scratch);
      }
    }
    states[worker] = state;
  });
  return states;
}

}  // namespace gpudiff
