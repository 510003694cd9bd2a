// What the environment says. Each throws Error for a value that it does not know.
#pragma once

#include <string>

namespace gpudiff::lockstep {

// GPUDIFF_REFERENCE and the launcher's rank, as a socket. endpoints.py has the same rule for the debugger.
std::string reference_path();
// GPUDIFF_ROLE
bool plays_reference();
// GPUDIFF_ON_MISMATCH: "stop", "continue" or "abort".
std::string on_mismatch();
// GPUDIFF_TIMEOUT, in seconds. Infinite by default.
double wait_limit();

}  // namespace gpudiff::lockstep
