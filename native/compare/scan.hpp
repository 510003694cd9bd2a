// The comparison pass: the verdict, and the mismatches that the report shows.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compare/pair.hpp"

namespace gpudiff {

struct Scan {
  Tally tally;
  std::vector<Sample> first;  // The lowest indices.
  std::optional<Sample> worst;
};

// Takes every mismatch, in ascending batches.
using MismatchSink = std::function<void(const std::vector<Sample>&)>;

// Reads each side once.
Scan scan(Pair& pair, const Rule& rule, uint64_t keep, const MismatchSink& sink = nullptr);

}  // namespace gpudiff
