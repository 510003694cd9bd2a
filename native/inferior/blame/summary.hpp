// Reads what an instrumented launch left on the device.
#pragma once

#include <map>
#include <span>

#include "inferior/blame/history.hpp"

namespace gpudiff::blame {

// By WriterId::site().
using Sites = std::map<uint64_t, rewriter::Site>;

// `log` has at least one write. Many are cut down to the first few and the last.
Step summarise(const Operation& launch, const rewriter::Log& log, const Sites& sites, const Value& result);

// `map` covers the suspect's window. Empty if the launch wrote no element of the array there.
std::optional<Neighbour> nearest_neighbour(const Operation& launch, std::span<const rewriter::WriterId> map,
                                           const Sites& sites, const Suspect& suspect);

}  // namespace gpudiff::blame
