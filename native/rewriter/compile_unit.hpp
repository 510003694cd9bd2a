// Lets cuda-gdb find the lines of a rewritten kernel that was built with -lineinfo.
//
// Without debug information, cuda-gdb takes a module's line table to cover all addresses from its lowest
// symbol to its highest, variables included, and uses the narrowest table that covers a place. So the
// original module can hide the lines of its rewritten copy. A compile unit gives the exact range. ptxas keeps
// one only in code that it does not optimise, so it is added afterwards.
#pragma once

#include <string>

namespace gpudiff::rewriter {

// `cubin` holds that kernel alone. One that has debug information, or no lines, stays as it is.
std::string with_compile_unit(std::string cubin, const std::string& kernel);

}  // namespace gpudiff::rewriter
