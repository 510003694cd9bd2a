// Decides between bug, rounding and unclear, and says why.
#pragma once

#include <string>
#include <vector>

#include "engine/diagnose/finding.hpp"
#include "engine/diagnose/nature/nature.hpp"
#include "engine/diagnose/nature/separation.hpp"

namespace gpudiff {

struct Judgement {
  Nature nature;
  std::string reason;  // The size of the error, against what the precision explains.
};

// `findings` are about the suspects, or about all mismatches if none stands out.
Judgement judge_nature(const Evidence& evidence, const Separation& separation,
                       const std::vector<Finding>& findings);
// From the sample alone, where the data cannot be read again. It never says rounding.
Judgement judge_sample(const Evidence& evidence);

// With a tolerance that passes, and is at most twice the tightest.
Finding rounding_finding(const Evidence& evidence, const Separation& separation);
Finding outliers_finding(const Evidence& evidence, const Separation& separation);

}  // namespace gpudiff
