// The searches that read finished traces. Each takes and gives JSON text.
#pragma once

#include <string>

namespace gpudiff::trace {

// What one process did: "launches", "finished", "changed_bytes", "last", "notes", "unchecked", "ordered",
// "failed" and "nans".
std::string survey(const std::string& trace);

// By hashes alone. See DivergenceSettings and DivergenceSearch::results().
std::string compare_traces(const std::string& trace, const std::string& good_trace,
                           const std::string& settings);

}  // namespace gpudiff::trace
