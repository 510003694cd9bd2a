// Says whether the mismatches are a bug, which of them are suspect, and what kind of bug they look like.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/diagnose/error_size.hpp"
#include "engine/diagnose/evidence.hpp"
#include "engine/diagnose/finding.hpp"
#include "engine/diagnose/nature/nature.hpp"

namespace gpudiff {

struct Diagnosis {
  Nature nature = Nature::unclear;
  std::string reason;
  std::optional<ErrorSize> error;
  Scan suspects;                  // The mismatches that stand out from the noise. None, for rounding.
  std::optional<Box> bounds;      // Of the suspects.
  std::vector<Finding> findings;  // The one that explains most first.
  bool skipped_some = false;      // Because the data is slow to read again.
};

// Lists the first `keep` suspects.
Diagnosis diagnose(const Evidence& evidence, uint64_t keep);
// Unclear, with every mismatch suspect.
Diagnosis undiagnosed(const Scan& found);

}  // namespace gpudiff
