// What the environment says. Each throws Error for a value that it does not know.
#pragma once

#include <string>

namespace gpudiff::lockstep {

// The socket for a name, a path or an ipc:// endpoint. By default, for GPUDIFF_REFERENCE and the launcher's
// rank.
std::string reference_path(const std::string& given = "");
// GPUDIFF_ROLE
bool is_reference();
// GPUDIFF_ON_MISMATCH: "stop", "continue" or "abort".
std::string on_mismatch();
// GPUDIFF_EARLY_EXIT
bool allows_early_exit();
// GPUDIFF_TIMEOUT, in seconds. Infinite by default.
double wait_limit();

}  // namespace gpudiff::lockstep
