// Finds the NaNs that a launch wrote into one buffer.
#pragma once

#include "engine/trace/output.hpp"

namespace gpudiff::trace {

// The ruling is `differs` if there are any. What is expected in their place is what was there before.
OutputComparison find_new_nans(const Output& output);

}  // namespace gpudiff::trace
