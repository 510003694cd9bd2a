// The comparison pass: the verdict, and the mismatches that the report shows.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/compare/pair.hpp"

namespace gpudiff {

struct Scan {
  Tally tally;
  std::vector<Sample> first;  // The lowest indices.
  std::optional<Sample> worst;
  // What findings guess from. All the mismatches if they are few, or else some from all over, with the
  // lowest and the highest. Ascending.
  std::vector<Sample> spread;
  std::vector<uint64_t> leading;  // The lowest flat indices, with none left out.
};

// Takes every mismatch, in ascending batches.
using MismatchSink = std::function<void(const std::vector<Sample>&)>;

// Reads each side once. Without `surveys`, Scan::spread and Scan::leading stay empty.
Scan scan(Pair& pair, const Rule& rule, uint64_t keep, bool surveys = true,
          const MismatchSink& sink = nullptr);

}  // namespace gpudiff
