// The passes over one piece of a pair, on either processor.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/compare/cpu.hpp"
#include "engine/compare/gpu.hpp"
#include "engine/compare/tally.hpp"

namespace gpudiff {

// One pair of elements, with their bytes.
struct Sample : Item {
  ElementPair raw;
};

// The `n`th of `picks` ascending positions below `total`. They are uneven, or a period in the data could
// hide between them.
uint64_t scattered_pick(uint64_t n, uint64_t picks, uint64_t total);

// Consecutive elements of a pair that the processor can read at once. Flat indices are the pair's.
class Tile {
 public:
  Tile(const Walk& walk, Gpu* gpu) : walk_(walk), gpu_(gpu) {}

  uint64_t first() const { return walk_.first; }
  uint64_t count() const { return walk_.count; }

  // `scratch` starts as zeros, and may have up to 1 MiB.
  template <class Fold>
  typename Fold::State fold(const Fold& fold, std::span<std::byte> scratch = {}) const {
    using State = typename Fold::State;
    State total{};
    if (gpu_) {
      std::vector<std::byte> states;
      if constexpr (RunFold<Fold>) {
        states = fold_runs_on_gpu(Fold::kName, fold.runs, &fold, sizeof(State), scratch);
      } else {
        states = fold_on_gpu(Fold::kName, Fold::kScreened, &fold, sizeof(State), scratch);
      }
      for (size_t at = 0; at < states.size(); at += sizeof(State)) {
        Fold::merge(total, load_as<State>(&states[at]));
      }
    } else {
      for (const State& state : fold_on_cpu(walk_, fold, scratch.data())) Fold::merge(total, state);
    }
    return total;
  }

  struct Verdicts {
    Tally tally;
    std::vector<uint64_t> dirty;  // The segments that hold a mismatch, ascending.
  };
  // Lists only the first `most_dirty` segments.
  Verdicts tally(const Rule& rule, uint64_t most_dirty = UINT64_MAX) const;
  // The lowest `most` mismatches in these segments, ascending.
  std::vector<uint64_t> mismatches(const Rule& rule, std::span<const uint64_t> segments, uint64_t most) const;
  // Up to `most` mismatches from all over these segments, ascending, with the lowest and the highest.
  std::vector<uint64_t> spread(const Rule& rule, std::span<const uint64_t> segments, uint64_t most) const;
  std::vector<Sample> samples(std::span<const uint64_t> flats) const;

 private:
  int segment_shift() const;
  uint64_t segments_at_once() const;
  // A bit for each element of the segments, set for a mismatch.
  std::vector<uint32_t> mark(const Rule& rule, std::span<const uint64_t> segments) const;
  uint64_t flat_of_bit(std::span<const uint64_t> segments, uint64_t bit) const;
  std::vector<std::byte> fold_on_gpu(const std::string& name, bool screened, const void* fold,
                                     size_t state_size, std::span<std::byte> scratch) const;
  std::vector<std::byte> fold_runs_on_gpu(const std::string& name, const RunShape& runs, const void* fold,
                                          size_t state_size, std::span<std::byte> scratch) const;

  Walk walk_;
  Gpu* gpu_;
};

}  // namespace gpudiff
