// An array that a check names, in the process that makes the check.
#pragma once

#include <string>

#include "core/protocol/arrays.hpp"

namespace gpudiff::lockstep {

struct CheckedArray {
  std::string name;
  protocol::Description description;
  bool on_device = false;
  // Why it cannot be read, if so. The check is made all the same, which keeps the two sides in step.
  std::string fault = {};
};

}  // namespace gpudiff::lockstep
