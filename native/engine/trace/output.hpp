// Compares what two launches left in one buffer.
#pragma once

#include <vector>

#include "engine/trace/divergence.hpp"
#include "engine/trace/rounding.hpp"

namespace gpudiff::trace {

// One launch's view of the buffer.
struct Output {
  const Step& step;
  size_t use;
  Bytes after;
  // If both sides have it, elements that neither launch changed are left out: they may be stale.
  Bytes before = {};
};

struct OutputOptions {
  Tolerances asked;
  bool masks_fill = false;
  std::function<InputScale(DType)> input_scale;
  bool allows_coarse_atomics = false;
};

struct OutputComparison {
  Ruling ruling{Ruling::Kind::equal, 0, std::nullopt};
  // My buffer, with the other launch's results in place of mine.
  std::vector<std::byte> expected;
  // The part of the buffer that differs most, from the pointer on unless a difference lies before that.
  size_t start = 0;
  size_t size = 0;
  RoundingAnswer answer;
};

OutputComparison compare_output(const Output& mine, const Output& good, const OutputOptions& options);

}  // namespace gpudiff::trace
