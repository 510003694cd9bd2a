// What one run of the program is to look at, and whether another run would tell more.
#pragma once

#include <optional>
#include <set>

#include "inferior/blame/history.hpp"

namespace gpudiff::blame {

struct Plan {
  // Launches to instrument though none of their arguments leads to the element's allocation.
  std::set<uint64_t> indirect;
  // Launches to search for a distant neighbour, since they wrote no near one.
  std::set<uint64_t> widened;
  // Launches to patch with the Sanitizer API. A run that has some is made without the debugger.
  std::set<uint64_t> sanitized;
};

// There are at most two further runs: one for the first two kinds of launch, and one for the third.
std::optional<Plan> next_plan(const Plan& done, const History& history);

}  // namespace gpudiff::blame
