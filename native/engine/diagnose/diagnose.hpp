// Says what kind of bug the mismatches look like.
#pragma once

#include <vector>

#include "engine/diagnose/evidence.hpp"
#include "engine/diagnose/finding.hpp"

namespace gpudiff {

struct Diagnosis {
  std::vector<Finding> findings;  // The most telling first.
  bool skipped_some = false;      // Because the data is slow to read again.
};

Diagnosis diagnose(const Evidence& evidence);

}  // namespace gpudiff
