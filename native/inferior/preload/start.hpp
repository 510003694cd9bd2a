#pragma once

namespace gpudiff::preload {

// Once: makes the table, and loads the helper and the listener, if a debugger or the environment asks for
// them.
void start_helper(bool from_start);

}  // namespace gpudiff::preload
