#pragma once

namespace gpudiff::preload {

// Makes the table and loads the helper, once, if a debugger is watching.
void start_helper(bool from_start);

}  // namespace gpudiff::preload
