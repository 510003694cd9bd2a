// Puts a range test ahead of each write that one kernel can reach.
#pragma once

#include <string>

#include "rewriter/description.hpp"
#include "rewriter/ptx.hpp"

namespace gpudiff::rewriter {

struct Rewritten {
  std::string ptx;
  Description description;
};

// The result is loaded beside the original module, and reaches that module's global variables through a table
// of their addresses. A kernel that would behave differently there gets a refusal.
Rewritten rewrite(const Module& module, std::string_view kernel);

}  // namespace gpudiff::rewriter
