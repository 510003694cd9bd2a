// The PTX that fills the log of log.hpp.
#pragma once

#include <string>

#include "rewriter/writes.hpp"

namespace gpudiff::rewriter {

// What a rewritten module needs once, after its header.
std::string logger_declarations();

// The block that goes ahead of a write. It tests the address, and only on a hit logs and perhaps stops.
std::string range_test(const Write& write, std::string_view guard, uint64_t site);

// A whole module of the functions that the Sanitizer API calls ahead of writes.
std::string sanitizer_patches();

}  // namespace gpudiff::rewriter
