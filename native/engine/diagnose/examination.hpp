// Gives each kind of finding its turn. `skipped_some` is set if one needed data that is slow to read again.
#pragma once

#include <optional>
#include <vector>

#include "engine/diagnose/evidence.hpp"
#include "engine/diagnose/finding.hpp"
#include "engine/diagnose/nature/separation.hpp"

namespace gpudiff {

// The finding that explains most comes first.
std::vector<Finding> examine(const Evidence& evidence, bool& skipped_some);
// For mismatches of which none stands out. Only patterns that noise cannot make are looked for.
std::vector<Finding> examine_small_errors(const Evidence& evidence, const Separation& separation,
                                          bool& skipped_some);
// If one factor or offset for each group accounts for nearly every mismatch.
std::optional<Finding> grouped_throughout(const Evidence& evidence);

}  // namespace gpudiff
