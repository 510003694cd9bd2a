#pragma once

#include <string>

#include "inferior/blame/summary.hpp"

namespace gpudiff::blame {

// How much of a kernel's writing the log holds. The texts are clauses about the kernel, or empty.
struct Coverage {
  std::string obstacle;    // Why none of it: "has no PTX".
  std::string blind_spot;  // Why not all of it.
  Sites sites;
  bool lost_variables = false;
};

inline std::string blind_spot_of(const rewriter::Description& description) {
  if (description.blind_opcodes.empty()) return {};
  return "writes with an instruction whose addresses cannot be tested (" + description.blind_opcodes.front() +
         ")";
}

}  // namespace gpudiff::blame
