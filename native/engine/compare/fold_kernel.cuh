// Runs a fold on the GPU: one pass, 16-byte loads, 64-bit indices.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "engine/compare/fold.hpp"
#include "engine/compare/group.cuh"
#include "engine/compare/runs.hpp"
#include "engine/compare/walk.hpp"
#include "engine/rule/screen.hpp"

namespace gpudiff {

template <class Screen, class Actual, class Expected>
__device__ __forceinline__ bool all_clear(const Actual& actual, const Expected& expected, const Rule& rule) {
  bool clear = true;
  if constexpr (std::is_same_v<Screen, BitScreen<typename Screen::Actual>>) {
#pragma unroll
    for (int i = 0; i < 4; ++i) clear &= actual.words[i] == expected.words[i];
  } else {
#pragma unroll
    for (int i = 0; i < kGroup<Screen>; ++i) clear &= Screen::clears(actual[i], expected[i], rule);
  }
  return clear;
}

// A fold may take whole groups that hold mismatches straight from the registers. A specialisation has
// absorb(), which gives false to decline a group; and may replace the two hooks.
struct NoHooks {
  __device__ static void prepare() {}  // At the start of a block.
  template <class State>
  __device__ static void share(State&) {}  // In a whole warp, after any of it went the full way.
};

template <class Fold, class Screen>
struct Shortcut : NoHooks {
  static constexpr bool kExists = false;
};

template <class Fold, class State>
__device__ __forceinline__ void store_block_state(const State& own, State* states) {
  using Reduce = cub::BlockReduce<State, kBlockThreads>;
  __shared__ typename Reduce::TempStorage storage;
  const State total = Reduce(storage).Reduce(own, [](State into, const State& other) {
    Fold::merge(into, other);
    return into;
  });
  if (threadIdx.x == 0) states[blockIdx.x] = total;
}

template <class Fold, class Screen>
__device__ void fold_on_gpu(const Walk& walk, const Fold& fold, typename Fold::State* states,
                            std::byte* scratch) {
  using State = typename Fold::State;
  constexpr int kCount = kGroup<Screen>;
  const Position& across = walk.axes[0].step;
  const int width_bits = __ffs(static_cast<int>(walk.patch_width)) - 1;
  State state{};
  Shortcut<Fold, Screen>::prepare();

  for (uint64_t index = blockIdx.x; index < walk.patches; index += gridDim.x) {
    const Walk::Patch patch = walk.patch(index);
    // Moves `at` to one of this thread's groups, and gives how many of its elements exist.
    const auto find_group = [&](int group, Position& at) {
      const int element = (group * kBlockThreads + static_cast<int>(threadIdx.x)) * kCount;
      const int row = element >> width_bits;
      const int column = element - (row << width_bits);
      at = patch.corner;
      at.advance(across, column);
      at.advance(walk.axes[1].step, row);
      return row < patch.height ? smaller(kCount, static_cast<int>(patch.width) - column) : 0;
    };

    unsigned doubtful = (1U << kGroupsPerThread) - 1;
    if constexpr (Fold::kScreened && Screen::kClears) {
      // All loads are issued before the first is used.
      Group<typename Screen::Actual, kCount> actual[kGroupsPerThread];
      Group<typename Screen::Expected, kCount> expected[kGroupsPerThread];
      bool full[kGroupsPerThread];
#pragma unroll
      for (int group = 0; group < kGroupsPerThread; ++group) {
        Position at;
        full[group] = find_group(group, at) == kCount;
        if (!full[group]) continue;
        actual[group].load(walk.actual + at.actual, across.actual);
        expected[group].load(walk.expected + at.expected, across.expected);
      }
#pragma unroll
      for (int group = 0; group < kGroupsPerThread; ++group) {
        if (!full[group]) continue;
        bool done = all_clear<Screen>(actual[group], expected[group], fold.rule);
        if constexpr (Shortcut<Fold, Screen>::kExists) {
          if (Position at; !done && across.flat == 1) {
            find_group(group, at);
            done = Shortcut<Fold, Screen>::absorb(fold, state, actual[group], expected[group],
                                                  walk.first + at.flat, scratch);
          }
        }
        if (done) doubtful &= ~(1U << group);
      }
    }

    if (!__any_sync(~0U, doubtful != 0)) continue;
      // Reading again from the cache keeps this code small and the common path's registers free.
#pragma unroll 1
    for (; doubtful != 0; doubtful &= doubtful - 1) {
      Position at;
#pragma unroll 1
      for (int left = find_group(__ffs(static_cast<int>(doubtful)) - 1, at); left > 0;
           --left, at.advance(across, 1)) {
        fold.add(state,
                 {Screen::actual(walk.actual_dtype, walk.actual + at.actual),
                  Screen::expected(walk.expected_dtype, walk.expected + at.expected), walk.first + at.flat},
                 scratch);
      }
    }
    Shortcut<Fold, Screen>::share(state);
  }

  if constexpr (requires { Fold::kProbes; }) {
    if (blockIdx.x == 0 && threadIdx.x < Fold::kProbes) fold.probe(state, walk, threadIdx.x);
  }
  store_block_state<Fold>(state, states);
}

template <class Fold, class Screen>
__device__ void fold_runs_on_gpu(const Walk& walk, const Fold& fold, typename Fold::State* states,
                                 std::byte* scratch) {
  typename Fold::State state{};
  const RunReader<Screen> reader(walk);
  const RunShape runs = fold.runs.within(walk.count);
  const uint64_t count = runs.count(walk.count);
  for (uint64_t index = uint64_t{blockIdx.x} * kBlockThreads + threadIdx.x; index < count;
       index += uint64_t{gridDim.x} * kBlockThreads) {
    fold.add(state, reader, runs.run(index), scratch);
  }
  store_block_state<Fold>(state, states);
}

}  // namespace gpudiff

// Defines the kernel FOLD_SCREEN, which Gpu::fold() finds by name.
#define GPUDIFF_KERNEL(runner, fold_name, Fold, screen_name, ...)                                     \
  extern "C" __global__ void __launch_bounds__(kBlockThreads, 3)                                      \
      fold_name##_##screen_name(const __grid_constant__ Walk walk, const __grid_constant__ Fold fold, \
                                Fold::State* states, std::byte* scratch) {                            \
    runner<Fold, __VA_ARGS__>(walk, fold, states, scratch);                                           \
  }
#define GPUDIFF_FOLD_KERNEL(...) GPUDIFF_KERNEL(fold_on_gpu, __VA_ARGS__)
#define GPUDIFF_RUN_KERNEL(...) GPUDIFF_KERNEL(fold_runs_on_gpu, __VA_ARGS__)
