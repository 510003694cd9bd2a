// Reads what the C interface is given.
#pragma once

#include "gpudiff/check.h"
#include "peer/lockstep/checked_array.hpp"

namespace gpudiff {

// Finds out whether it is on a device, and that it can be read. What is wrong becomes its fault.
lockstep::CheckedArray read_array(const gpudiff_array& array);

}  // namespace gpudiff
