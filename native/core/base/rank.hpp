#pragma once

#include <optional>

namespace gpudiff {

// This process's rank in a cluster job. gpudiff_common/ranks.py has the same rule, for the debugger.
std::optional<int> own_rank();

}  // namespace gpudiff
