// Whether the errors look like those of limited precision.
#pragma once

#include "engine/diagnose/evidence.hpp"
#include "engine/diagnose/finding.hpp"

namespace gpudiff {

struct Noise {
  Finding finding;  // `rounding`, or `outliers` if some mismatches stand out from it.
  Rule rule;        // Forgives the noise.
  Scan outliers;    // By that rule.
};

std::optional<Noise> find_noise(const Evidence& evidence);

}  // namespace gpudiff
